"""Training, and drawing rows."""

from functools import lru_cache

from causynth.records import Record
from causynth.synthesis.structure import Structure
from causynth.synthesis.synthesizer import Synthesizer
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.rosters import Rosters
from causynth_tasks.stage import stage
from causynth_tasks.store import REAL, Run
from causynth_tasks.structure import STRUCTURE

PLAIN_SAMPLE = "plain-sample.parquet"
"""Rows under neither `do` nor `given`. If the released ones are, likeness is judged on these."""
COUNTERFACTUAL = "counterfactual.parquet"


class Part(Record):
    """One file of one synthetic table."""

    dataset: int
    index: int
    name: str


@stage
def train(run: Run) -> list[Part]:
    """Returns the parts to draw."""
    inputs = RunInputs.of(run)
    if not run.take_over("model/model.json"):
        structure = run.read(STRUCTURE, Structure)
        trained = inputs.synthesizer().train(
            run.read_dataset(), structure, Rosters(run).precedent()
        )
        trained.save(run.private("model"))
    count = load_model(run).count_parts(inputs.rows)
    return [
        Part(dataset=dataset, index=index, name=_part_name(dataset, index, count))
        for dataset in range(inputs.settings.datasets)
        for index in range(count)
    ]


@stage
def synthesize_part(run: Run, part: Part) -> None:
    inputs = RunInputs.of(run)
    job = inputs.settings
    if not run.take_over(part.name):
        seed = job.seed + part.dataset
        rows = load_model(run).sample_part(
            inputs.rows, part.index, seed, do=job.do, given=job.given
        )
        run.write_frame(part.name, rows)
    if part.dataset == 0 and part.index == 0:
        _write_private_tables(run, inputs)


@lru_cache(maxsize=1)
def load_model(run: Run) -> Synthesizer:
    """A worker loads the model once, however many parts it draws."""
    return Synthesizer.load(run.private("model"))


def _write_private_tables(run: Run, inputs: RunInputs) -> None:
    job = inputs.settings
    if job.asks_question and not run.take_over(PLAIN_SAMPLE):
        rows = max(inputs.rows, inputs.kept_rows)
        run.write_frame(PLAIN_SAMPLE, load_model(run).sample_part(rows, part=0))
    if job.counterfactual and not run.take_over(COUNTERFACTUAL):
        changed = load_model(run).counterfactual(run.read_frame(REAL), job.counterfactual)
        run.write_frame(COUNTERFACTUAL, changed)


def _part_name(dataset: int, index: int, count: int) -> str:
    """A table of several parts is a folder."""
    table = f"synthetic-{dataset + 1}.parquet" if dataset else "synthetic.parquet"
    return table if count == 1 else f"{table}/part-{index:05}.parquet"
