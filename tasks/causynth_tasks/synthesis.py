"""The middle stages: learn the structure, train, and draw rows."""

from functools import lru_cache

from causynth.records import Record
from causynth.synthesis.structure import Structure
from causynth.synthesis.synthesizer import Synthesizer
from causynth.table.schema import Schema
from causynth_tasks.ingestion import Inputs
from causynth_tasks.stage import stage
from causynth_tasks.store import Run


class Part(Record):
    """One file of one synthetic table."""

    dataset: int
    index: int
    name: str


@stage
def learn_structure(run: Run) -> None:
    if not run.has("structure.json"):
        real, schema = run.read_frame("real.parquet"), run.read("schema.json", Schema)
        run.write("structure.json", Inputs.of(run).synthesizer().learn_structure(real, schema))


@stage
def train(run: Run) -> None:
    if not run.has("model/model.json"):
        stages = run.read("schema.json", Schema), run.read("structure.json", Structure)
        Inputs.of(run).synthesizer().fit(run.read_frame("real.parquet"), *stages).save(run.private("model"))


@stage
def plan_parts(run: Run) -> list[Part]:
    inputs = Inputs.of(run)
    count = load_model(run).count_parts(inputs.rows)
    return [
        Part(
            dataset=dataset,
            index=index,
            name=table_name(dataset) + (f"/part-{index:05}.parquet" if count > 1 else ""),
        )
        for dataset in range(inputs.settings.datasets)
        for index in range(count)
    ]


@stage
def synthesize_part(run: Run, part: Part) -> None:
    if not run.has(part.name):
        inputs = Inputs.of(run)
        run.write_frame(
            part.name,
            load_model(run).sample_part(inputs.rows, part.index, inputs.settings.seed + part.dataset),
        )


def table_name(dataset: int) -> str:
    return f"synthetic-{dataset + 1}.parquet" if dataset else "synthetic.parquet"


@lru_cache(maxsize=1)
def load_model(run: Run) -> Synthesizer:
    """A worker loads the model once, however many parts it draws."""
    return Synthesizer.load(run.private("model"))
