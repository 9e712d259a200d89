"""What a run's report tells its reader beside the checks."""

from collections.abc import Sequence

from causynth.data.schema import Schema
from causynth.graph.files import read_graph
from causynth.graph.graph import CausalGraph
from causynth.report.page import ReportContext
from causynth.storage import read_json
from causynth.synthesis.model import MAX_TRAINING_ROWS
from causynth.synthesis.questions import assumptions
from causynth.synthesis.synthesizer import Synthesizer
from causynth.text import quoted
from causynth_tasks.ingestion import RunInputs
from causynth_tasks.store import Run

LISTED = 8


def report_context(run: Run, inputs: RunInputs, synthesizer: Synthesizer) -> ReportContext:
    model, settings = synthesizer.model, inputs.settings
    facts = {
        "Run": run.id,
        "Real rows": f"{inputs.input_rows:,}",
        "Synthetic rows": f"{inputs.rows:,}"
        + (f" × {settings.datasets} tables" if settings.datasets > 1 else ""),
        "Columns": str(len(model.table.columns)),
        "Strategy": model.structure.strategy,
        "Engine": model.engine,
    }
    notes = [inputs.note] if inputs.note else []
    if inputs.kept_rows < inputs.input_rows:
        notes.append(
            f"The input was sampled as it was read. The checks saw {inputs.kept_rows:,} of its rows."
        )
    if inputs.kept_rows > MAX_TRAINING_ROWS:
        notes.append(
            f"The columns' dependence was learned from a sample of {MAX_TRAINING_ROWS:,} rows."
        )
    if model.table.person is not None:
        notes.append(
            f"Rows with the same {_listed(model.table.person_columns)} count as one person, and the audit splits by "
            "person. Each synthetic row is a person of its own: how one person's rows relate is not modelled."
        )
    if settings.do or settings.given:
        asked = [
            f"{how} {quoted(names)}"
            for how, names in (
                ("an intervention on", settings.do),
                ("a condition on", settings.given),
            )
            if names
        ]
        notes.append(
            f"The released rows are drawn under {' and '.join(asked)}, so they differ from the real ones on purpose. "
            "Likeness and the effect below describe plain rows of the same model."
        )
    notes += assumptions(model, settings.do | settings.counterfactual)
    mentioned = set(inputs.graph.nodes if inputs.graph else ()) & set(model.table.nodes)
    given = {edge.ends for edge in inputs.graph.edges} if inputs.graph else set()
    if added := [
        e
        for e in model.structure.graph.edges
        if not e.declared and set(e.pair) <= mentioned and e.ends not in given
    ]:
        edges = _listed(sorted(_edges(CausalGraph.of(added))))
        notes.append(
            f"The data clearly shows dependence that the given graph omits. Added: {edges}."
        )
    placed = mentioned | {
        name for edge in model.structure.graph.edges if edge.declared for name in edge.pair
    }
    if mentioned and (attached := [name for name in model.table.nodes if name not in placed]):
        how = (
            "have only the edges found in the data"
            if settings.strategy == "auto"
            else "have no edges"
        )
        notes.append(f"Columns that the given graph does not mention {how}: {_listed(attached)}.")
    notes += changes_since_last_release(run, model.table, synthesizer.graph_)
    return ReportContext(facts, notes, synthesizer.graph_, settings.studied, settings.min_people)


def changes_since_last_release(run: Run, schema: Schema, graph: CausalGraph) -> list[str]:
    try:
        if (last := Run.latest(run.out)) is None:
            return []
        columns = {
            each["name"]: each["kind"]
            for each in read_json(last.release("manifest.json"))["columns"]
        }
        edges = _edges(read_graph(last.release("graph.csv")))
    except (ValueError, KeyError):
        return ["The last release could not be read, so changes since then are not known."]
    kinds = {column.name: column.kind for column in schema.columns}
    changes = {
        "new columns": [name for name in kinds if name not in columns],
        "columns gone": [name for name in columns if name not in kinds],
        "columns of another kind": [
            name for name, kind in kinds.items() if columns.get(name, kind) != kind
        ],
        "new edges": sorted(_edges(graph) - edges),
        "edges gone": sorted(edges - _edges(graph)),
    }
    said = [f"{what}: {_listed(names)}" for what, names in changes.items() if names]
    return [
        f"Since the release {last.id}: {'; '.join(said) or 'the columns and the graph are the same'}."
    ]


def _listed(names: Sequence[object]) -> str:
    return quoted(names[:LISTED]) + (
        f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    )


def _edges(graph: CausalGraph) -> set[str]:
    return {f"{a} → {b}" for a, b in graph.directed} | {
        " — ".join(sorted(map(str, pair))) for pair in graph.undirected
    }
