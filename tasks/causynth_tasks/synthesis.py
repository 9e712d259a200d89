"""Training, and drawing rows."""

from functools import lru_cache, partial

from causynth.data.links import MAIN_TABLE
from causynth.records import Record
from causynth.synthesis.amounts import Amount
from causynth.synthesis.structure import Structure
from causynth.synthesis.synthesizer import Synthesizer
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.processes import heavy
from causynth_tasks.rosters import Rosters
from causynth_tasks.stage import stage
from causynth_tasks.store import REAL, Run
from causynth_tasks.structure import DRAFT

PLAIN_SAMPLE = "plain-sample.parquet"
"""Rows under neither `do` nor `given`. If the released ones are, likeness is judged on these."""
PLAIN_LINKED = "plain-linked"
LINKED = "linked"
WORTH = "worth.json"
COUNTERFACTUAL = "counterfactual.parquet"


class Part(Record):
    """One file of one synthetic table, and the matching file of each linked one."""

    dataset: int
    index: int
    name: str

    def of_linked(self, table: str) -> str:
        return self.name.replace(MAIN_TABLE, f"{LINKED}/{table}", 1)


class Worth(Record):
    """How many real rows the release is worth. Finding it may need the engine's GPU."""

    declared: int
    undeclared: int


@stage
@heavy
def train(run: Run) -> list[Part]:
    """Returns the parts to draw."""
    inputs = RunInputs.of(run)
    if not run.take_over("model/model.json"):
        structure = run.read(DRAFT, Structure)
        trained = inputs.synthesizer().train(
            run.read_dataset(), structure, Rosters(run).precedent()
        )
        trained.save(run.private("model"))
    return parts_of(run)


def parts_of(run: Run) -> list[Part]:
    inputs = RunInputs.of(run)
    model = load_model(run).model
    count = inputs.amount(model).parts(model)
    return [
        Part(dataset=dataset, index=index, name=_part_name(dataset, index, count))
        for dataset in range(inputs.settings.datasets)
        for index in range(count)
    ]


@stage
@heavy
def synthesize_part(run: Run, part: Part) -> None:
    inputs = RunInputs.of(run)
    job = inputs.settings
    files = {name: part.of_linked(name) for name in job.linked} | {MAIN_TABLE: part.name}
    if not all(map(run.take_over, files.values())):
        synthesizer = load_model(run)
        amount = inputs.amount(synthesizer.model)
        tables = synthesizer.part(amount, part.index, job.seed + part.dataset, job.do, job.given)
        for name, file in files.items():
            run.write_frame(file, tables[name])
    if part.dataset == 0 and part.index == 0:
        _write_private_files(run, inputs)


def rows_made(run: Run) -> int:
    """Of the first dataset's main table. If whole people were asked for, they must be counted."""
    amount = RunInputs.of(run).amount(load_model(run).model)
    if not amount.is_people:
        return amount.count
    return sum(len(run.read_frame(part.name)) for part in parts_of(run) if part.dataset == 0)


@lru_cache(maxsize=1)
def load_model(run: Run) -> Synthesizer:
    """A worker loads the model once, however many parts it draws."""
    return Synthesizer.load(run.private("model"))


def _write_private_files(run: Run, inputs: RunInputs) -> None:
    job = inputs.settings
    if not run.take_over(WORTH):
        real_rows = partial(load_model(run).real_rows, do=job.do, given=job.given)
        run.write(WORTH, Worth(declared=real_rows(), undeclared=real_rows(undeclared=True)))
    plain_files = [*(f"{PLAIN_LINKED}/{name}.parquet" for name in job.linked), PLAIN_SAMPLE]
    if job.asks_question and not all(map(run.take_over, plain_files)):
        amount = Amount(max(job.rows or inputs.input_rows, inputs.kept_rows))
        tables = load_model(run).part(amount, 0, seed=None, do=None, given=None)
        run.write_frame(PLAIN_SAMPLE, tables.pop(MAIN_TABLE))
        run.write_linked(tables, PLAIN_LINKED)
    if job.counterfactual and not run.take_over(COUNTERFACTUAL):
        changed = load_model(run).counterfactual(run.read_frame(REAL), job.counterfactual)
        run.write_frame(COUNTERFACTUAL, changed)


def _part_name(dataset: int, index: int, count: int) -> str:
    """A table of several parts is a folder."""
    table = f"synthetic-{dataset + 1}.parquet" if dataset else "synthetic.parquet"
    return table if count == 1 else f"{table}/part-{index:05}.parquet"
