"""Whether a censored time and its status can share a step of the plan."""

from typing import NamedTuple

from causynth.data.schema import Schema
from causynth.graph.design import CausalDesign
from causynth.records import Name
from causynth.text import quoted

MAX_CAUSES = 12
"""Each has a hazard to fit. A column with more levels is a code, which the engine models better."""


class Placement(NamedTuple):
    pair: tuple[Name, Name] | None
    """The nodes of the time and the status, if they share a step."""
    obstacle: str | None = None
    """Why they do not, though an event is declared."""


def place_race(schema: Schema, design: CausalDesign, strategy: str) -> Placement:
    if design.effect is None or design.effect.event is None:
        return Placement(None)
    time = design.effect.outcome
    others = [node for node in design.outcome if node != time]
    if strategy != "auto":
        return Placement(None, f'the strategy "{strategy}" keeps the plan of the paper')
    if time not in design.outcome:
        return Placement(None, f'"{time}" is constant, or computed from other columns')
    if len(others) != 1 or schema.named[others[0]].span is not None:
        return Placement(None, "the status is computed from the time, or from other numbers")
    (status,) = others
    if schema.named[status].n_states > MAX_CAUSES:
        return Placement(None, f'"{status}" has over {MAX_CAUSES} levels')
    between = [
        node
        for first, second in ((time, status), (status, time))
        for node in design.precedence.successors(first)
        if design.precedence.has_edge(node, second)
    ]
    if between:
        return Placement(None, f"the declarations put {quoted(between)} between the two")
    return Placement((time, status))
