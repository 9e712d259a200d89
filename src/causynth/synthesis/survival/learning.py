"""The race of a plan, if it can have one, and the reasons for the private report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from causynth.analyses.events import Event
from causynth.data.dataset import Dataset
from causynth.graph.design import CausalDesign
from causynth.records import Name
from causynth.synthesis.engines.base import Role
from causynth.synthesis.plans import Plan, Step
from causynth.synthesis.recipe import Recipe
from causynth.synthesis.survival.fitting import RaceRequest, fit_race
from causynth.synthesis.survival.placing import place_race
from causynth.synthesis.survival.race import Race
from causynth.synthesis.survival.timeline import PEOPLE_PER_PIECE

MAX_ROWS = 50_000
"""A fit passes over every row's pieces some dozens of times. This keeps it to seconds."""


@dataclass(frozen=True)
class LearnedRace:
    race: Race | None = None
    reasons: tuple[str, ...] = ()
    """For both of its columns. They quote no cell."""
    learned_people: int = 0


def learn_race(
    dataset: Dataset, design: CausalDesign, plan: Plan, recipe: Recipe, rng: np.random.Generator
) -> LearnedRace:
    pair, obstacle = place_race(dataset.schema, design, recipe.strategy)
    if pair is None or design.effect is None or design.effect.event is None:
        return _without_race(obstacle) if obstacle else LearnedRace()
    time, status = pair
    step = next(step for step in plan.steps if time in step.columns)
    if set(step.columns) != set(pair):
        return _without_race("the plan does not give them a step of their own")
    timed = dataset.take(~np.isnan(dataset.values[time]))
    if timed.n_people < PEOPLE_PER_PIECE * recipe.min_people:
        return _without_race("too few people have a time")

    sample = timed.sample(MAX_ROWS, rng)
    is_event = Event.of(dataset.schema, design.effect.event, "event").happened(sample) == 1
    request = RaceRequest(sample, time, status, is_event, _roles(step, design), recipe.min_people)
    race = fit_race(request, rng)
    reasons = _describe(race, has_gaps=dataset.schema.named[time].gaps)
    if sample.n_rows < timed.n_rows:
        reasons.append(f"It has many rows, so the hazards are learned from about {MAX_ROWS:,}.")
    learned_people = round(dataset.n_people * sample.n_people / timed.n_people)
    return LearnedRace(race, tuple(reasons), learned_people)


def _without_race(obstacle: str) -> LearnedRace:
    reason = f"The time and the status are ordinary columns, without hazards, since {obstacle}."
    return LearnedRace(reasons=(reason,))


def _roles(step: Step, design: CausalDesign) -> Mapping[Name, Role]:
    """The surest parents come first, so that noise is balanced within the arms."""
    roles = dict.fromkeys(step.parents, Role.LIKELY)
    roles |= dict.fromkeys(step.doubtful, Role.POSSIBLE)
    roles |= {name: Role.TREATMENT for name in design.treatment if name in roles}
    return dict(sorted(roles.items(), key=lambda item: -item[1]))


def _describe(race: Race, has_gaps: bool) -> list[str]:
    sentences = [
        f'"{race.time}" is the earliest of {len(race.hazards)} latent times, and "{race.status}" '
        f"is its cause. Their hazards have {race.timeline.size} pieces, and each arm has its own."
    ]
    if race.origin is not None:
        sentences.append(f'The time never precedes "{race.origin}", so it is counted from that.')
    if race.timeline.has_cut_off:
        sentences.append("Follow-up has a common end, which no time passes.")
    if race.closing is not None:
        sentences.append(f'Follow-up closes at a time that "{race.closing.entry}" sets.')
    which_rows = "for rows without a time, and " if has_gaps else ""
    sentences.append(f'The following model is used only {which_rows}if "do" sets one of the two.')
    return sentences
