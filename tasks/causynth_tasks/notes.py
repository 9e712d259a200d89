"""What a run's report tells its reader beside the checks."""

from collections.abc import Iterable, Iterator

from causynth.data.links import MAIN_TABLE
from causynth.data.schema import Schema
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph, Edge
from causynth.report.keeping import how_to_analyse, what_was_kept
from causynth.report.page import ReportContext
from causynth.storage import read_json
from causynth.synthesis.interventions import assumptions
from causynth.synthesis.model import Model
from causynth.text import listed, quoted
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.settings import RunSettings
from causynth_tasks.store import Run
from causynth_tasks.synthesis import WORTH, Worth, load_model, rows_made


def report_context(run: Run) -> ReportContext:
    inputs = RunInputs.of(run)
    settings = inputs.settings
    synthesizer = load_model(run)
    model = synthesizer.model
    rows = rows_made(run)
    facts = {"Run": run.id, "Strategy": model.structure.strategy, "Engine": model.engine}
    tables = [MAIN_TABLE, *settings.linked]
    files = [f"{name}.{settings.format}" for name in tables]
    if settings.datasets > 1:
        files.append(f"the {settings.datasets - 1} further set(s) of these")
    notes = [
        *_on_real_rows(inputs, model),
        *_on_nesting(model.table_schema),
        *_on_question(settings),
        *assumptions(model, settings.do | settings.counterfactual),
        *_on_user_graph(model),
        *_on_changes(run, model.table_schema, synthesizer.graph_),
    ]
    worth = run.read(WORTH, Worth)
    people = rows * model.people / model.rows
    return ReportContext(
        rows,
        facts,
        notes,
        model.engine_reason,
        model.describe_columns(),
        kept=what_was_kept(model.calibration),
        how_to_analyse=how_to_analyse(people, settings.datasets, worth.declared, worth.undeclared),
        calibration=model.calibration,
        files=[*files, "report.html", "graph.csv", "manifest.json"],
    )


def _on_real_rows(inputs: RunInputs, model: Model) -> Iterator[str]:
    if inputs.note:
        yield inputs.note
    if inputs.kept_rows < inputs.input_rows:
        yield (
            "The input was sampled as it was read. "
            f"The checks saw {inputs.kept_rows:,} of its {inputs.input_rows:,} rows."
        )
    if model.people < model.rows and not model.table_schema.nesting.has_visits:
        yield "Too few real people have several rows to learn from, so each synthetic one has one."
    if model.learned_people < model.people:
        yield (
            f"Dependence between columns was learned from a sample, worth {model.learned_people:,} "
            f"of the {model.people:,} people."
        )


def _on_nesting(schema: Schema) -> Iterator[str]:
    nesting = schema.nesting
    if nesting.has_visits:
        order = "in no order" if nesting.time is None else f'in the order of "{nesting.time}"'
        yield (
            f"Rows with the same {listed(schema.people.columns)} are one person's, {order}. "
            "Whole people are made up, and the audit and the intervals count people."
        )
    if nesting.cluster is not None:
        yield f'Each "{nesting.cluster}" is made up too, and stands for no real one.'
    if schema.linked:
        yield f"The linked tables {quoted(schema.linked)} join only with this release's own rows."


def _on_question(settings: RunSettings) -> Iterator[str]:
    asked = []
    if settings.do:
        asked.append(f"an intervention on {quoted(settings.do)}")
    if settings.given:
        asked.append(f"a condition on {quoted(settings.given)}")
    if asked:
        yield (
            f"The released rows are drawn under {' and '.join(asked)}, so they differ from the "
            "real ones on purpose. Likeness and the effect below describe plain rows of the same "
            "model."
        )


def _on_user_graph(model: Model) -> Iterator[str]:
    """Where the fitted graph goes beyond the one that was given."""
    design = model.design
    if not design.graph_nodes:
        return
    kept = {edge.ends for edge in design.graph.edges}
    added = [
        edge
        for edge in model.structure.graph.edges
        if edge.ends <= design.graph_nodes and edge.ends not in kept
    ]
    if added:
        edges = listed(sorted(_spelled(added)))
        yield f"The data clearly shows dependence that the given graph omits. Added: {edges}."
    placed = design.graph_nodes.union(*kept)
    attached = [node for node in design.nodes if node not in placed]
    if attached:
        is_searched = model.structure.strategy == "auto"
        edges = "only the edges found in the data" if is_searched else "no edges"
        yield f"Columns that the given graph does not mention have {edges}: {listed(attached)}."


def _on_changes(run: Run, schema: Schema, graph: CausalGraph) -> Iterator[str]:
    try:
        last = Run.latest(run.out)
        if last is None:
            return
        old_columns = read_json(last.release("manifest.json"))["columns"]
        old_kinds = {column["name"]: column["kind"] for column in old_columns}
        old_edges = _spelled(read_graph(last.release("graph.csv")).edges)
    except (ValueError, KeyError):
        yield "The last release could not be read, so changes since then are not known."
        return
    kinds = {column.name: column.kind for column in schema.columns}
    edges = _spelled(graph.edges)
    in_both = [name for name in kinds if name in old_kinds]
    changes = {
        "new columns": [name for name in kinds if name not in old_kinds],
        "columns gone": [name for name in old_kinds if name not in kinds],
        "columns of another kind": [name for name in in_both if kinds[name] != old_kinds[name]],
        "new edges": sorted(edges - old_edges),
        "edges gone": sorted(old_edges - edges),
    }
    phrases = [f"{change}: {listed(names)}" for change, names in changes.items() if names]
    summary = "; ".join(phrases) or "the columns and the graph are the same"
    yield f"Since the release {last.id}: {summary}."


def _spelled(edges: Iterable[Edge]) -> set[str]:
    spellings = set()
    for edge in edges:
        ends = [str(name) for name in edge.pair]
        spellings.add(" → ".join(ends) if edge.directed else " — ".join(sorted(ends)))
    return spellings
