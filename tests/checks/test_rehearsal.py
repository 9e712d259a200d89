"""Auditing a procedure by refitting it on half the people."""

import numpy as np
import pandas as pd
import pytest
from leaky import jittered, memorising_tree, on_frames, table

from causynth import Synthesizer
from causynth.checks.gate import judge_attacks
from causynth.checks.privacy.refitting import procedure_of
from causynth.checks.privacy.rehearsal import Rehearsal
from causynth.checks.settings import GateSettings
from causynth.data.dataset import Dataset

TWO_REFITS = GateSettings(refits=2)


def dataset_of(real):
    return Dataset.of(real, Synthesizer().describe(real))


def default_procedure(real, **question):
    return procedure_of(Synthesizer(), dataset_of(real), **question)


def rehearsed(real, procedure, gate=TWO_REFITS, plain=None, **release):
    rehearsal = Rehearsal(dataset_of(real), gate, scored=plain is not None, **release)
    return judge_attacks(rehearsal.run(procedure, plain))


@pytest.mark.slow
def test_repeated_splits_give_a_small_table_an_answer():
    real = table("continuous", 200, np.random.default_rng(1))

    @on_frames
    def memorise(members, rows, seed):
        return memorising_tree(members, np.random.default_rng(seed))

    honest = default_procedure(real)
    assert rehearsed(real, honest, GateSettings()).verdict == "pass"
    assert rehearsed(real, memorise, GateSettings()).verdict == "fail"


def test_refits_split_by_person_and_in_complementary_pairs():
    real = table("mixed", 200, np.random.default_rng(2)).assign(patient_id=np.arange(200) // 4)
    seen = []

    @on_frames
    def spy(members, rows, seed):
        seen.append(members["patient_id"])
        return members

    rehearsed(real, spy, GateSettings(refits=4))
    assert all((ids.value_counts() == 4).all() for ids in seen)
    everyone = real["patient_id"].tolist()
    assert sorted([*seen[0], *seen[1]]) == sorted([*seen[2], *seen[3]]) == everyone
    assert set(seen[0]) != set(seen[2])


def test_refits_draw_what_the_release_draws():
    real = table("mixed", 600, np.random.default_rng(3))
    condition = {"b": "w"}
    exposed = (real["b"] == "w").sum()
    asked = []

    def spy(members, rows, seed):
        drawn = default_procedure(real, given=condition)(members, rows, seed)
        asked.append(((members.frame["b"] == "w").sum(), drawn.frame))
        return drawn

    plain = default_procedure(real)
    result = rehearsed(real, spy, plain=plain, released_rows=3 * exposed, given=condition)
    assert len(asked) == 2
    for exposed_members, drawn in asked:
        assert abs(exposed_members - exposed / 2) < 1
        assert (len(drawn), set(drawn["b"])) == (3 * exposed_members, {"w"})
    assert {score.name: score.synthetic for score in result.scores}["Detection AUC"] < 0.65


def test_a_leak_in_the_released_subgroup_is_not_diluted_by_everyone_else():
    rng = np.random.default_rng(4)
    real = table("continuous", 2_000, rng)
    real["group"] = np.where(real.index < 40, "small", "large")

    @on_frames
    def leak(members, rows, seed):
        return jittered(members[members["group"] == "small"], rng)

    assert rehearsed(real, leak).finding("membership").verdict != "fail"
    assert rehearsed(real, leak, given={"group": "small"}).finding("membership").verdict == "fail"


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        ({"given": {"group": "small"}}, "inconclusive"),
        ({"do": {"group": "small"}}, "inconclusive"),
        ({"given": {"group": ["small", "large"]}}, "pass"),
    ],
)
def test_a_level_that_half_the_people_do_not_have(question, verdict):
    real = table("continuous", 600, np.random.default_rng(5))
    real["group"] = np.where(real.index < 6, "small", "large")
    procedure = default_procedure(real, **question)
    gate = GateSettings(refits=2, max_membership_auc=0.7)
    result = rehearsed(real, procedure, gate, **question)
    assert {finding.verdict for finding in result.findings} == {verdict}


def test_one_jittered_row_of_each_frequent_visitor_is_a_near_copy():
    rng = np.random.default_rng(6)
    real = table("continuous", 2_400, rng).assign(patient_id=np.arange(2_400) // 40)

    @on_frames
    def leak(members, rows, seed):
        return pd.concat([jittered(members[::40], rng), table("continuous", rows, rng)])

    assert rehearsed(real, leak).finding("near_copies").verdict == "fail"
