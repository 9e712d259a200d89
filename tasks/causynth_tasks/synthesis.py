"""Training, and drawing rows."""

from functools import lru_cache

from causynth.data.schema import Schema
from causynth.records import Record
from causynth.synthesis.structure import Structure
from causynth.synthesis.synthesizer import Synthesizer
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.stage import stage
from causynth_tasks.store import Run

PLAIN = "plain-sample.parquet"
"""Rows under no intervention or condition. If the released ones are under one, likeness is judged on these."""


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
        stages = run.read("schema.json", Schema), run.read("structure.json", Structure)
        inputs.synthesizer().fit(run.read_frame("real.parquet"), *stages).save(run.private("model"))
    count = load_model(run).count_parts(inputs.rows)
    return [
        Part(
            dataset=dataset,
            index=index,
            name=_table_name(dataset) + (f"/part-{index:05}.parquet" if count > 1 else ""),
        )
        for dataset in range(inputs.settings.datasets)
        for index in range(count)
    ]


@stage
def synthesize_part(run: Run, part: Part) -> None:
    inputs = RunInputs.of(run)
    job, is_first = inputs.settings, part.dataset == part.index == 0
    if not run.take_over(part.name):
        rows = load_model(run).sample_part(
            inputs.rows, part.index, job.seed + part.dataset, do=job.do, given=job.given
        )
        run.write_frame(part.name, rows)
    if is_first and (job.do or job.given) and not run.take_over(PLAIN):
        run.write_frame(PLAIN, load_model(run).sample_part(max(inputs.rows, inputs.kept_rows), 0))
    if is_first and job.counterfactual and not run.take_over("counterfactual.parquet"):
        run.write_frame(
            "counterfactual.parquet",
            load_model(run).counterfactual(run.read_frame("real.parquet"), job.counterfactual),
        )


@lru_cache(maxsize=1)
def load_model(run: Run) -> Synthesizer:
    """A worker loads the model once, however many parts it draws."""
    return Synthesizer.load(run.private("model"))


def _table_name(dataset: int) -> str:
    return f"synthetic-{dataset + 1}.parquet" if dataset else "synthetic.parquet"
