"""Graph files, and the edge list in CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from os import fspath

from causynth.errors import InputError, find_column, refuse_unknown_columns
from causynth.graph.dot import from_dot, to_dot
from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Name
from causynth.storage import Url, read_text, write_bytes
from causynth.text import spreadsheet_text

_SEPARATORS = (",", ";", "\t", "|")
_STANDARD_HEADERS = {
    "from": "source",
    "cause": "source",
    "parent": "source",
    "to": "target",
    "effect": "target",
    "child": "target",
}
_IS_DIRECTED = {"": True, "directed": True, "->": True, "undirected": False, "--": False}
_IS_DECLARED = {"": True, "declared": True, "discovered": False}


def read_graph(url: Url, columns: Sequence[Name] | None = None) -> CausalGraph:
    """Read an edge list, or DOT if the name ends in .dot or .gv.

    With `columns`, each name must be one of them.
    """
    text = read_text(url)
    where = fspath(url)
    if not _is_dot(url):
        return _from_csv(text, where, columns)
    graph = from_dot(text, where)
    return graph if columns is None else graph.on_columns(columns, where)


def write_graph(graph: CausalGraph, url: Url) -> None:
    """Write an edge list, or DOT if the name ends in .dot or .gv."""
    text = to_dot(graph) if _is_dot(url) else to_csv(graph)
    write_bytes(url, text.encode())


def _is_dot(url: Url) -> bool:
    return fspath(url).lower().endswith((".dot", ".gv"))


def to_csv(graph: CausalGraph) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["source", "target", "type", "origin", "stability"])
    for edge in graph.edges:
        writer.writerow(
            [
                spreadsheet_text(edge.source),
                spreadsheet_text(edge.target),
                "directed" if edge.directed else "undirected",
                "declared" if edge.declared else "discovered",
                "" if edge.stability is None else f"{edge.stability:.2f}",
            ]
        )
    return text.getvalue()


def _from_csv(text: str, where: str, columns: Sequence[Name] | None) -> CausalGraph:
    """A row without a target names a node that has no edge."""
    nodes = []
    edges = []
    rows = list(_rows(text, where))
    if columns is not None:
        ends = [(line, cells.get(end)) for line, cells in rows for end in ("source", "target")]
        first_lines = {_node(cell, None, line): line for line, cell in reversed(ends) if cell}
        refuse_unknown_columns(sorted((line, name) for name, line in first_lines.items()), columns)
    for line, cells in rows:
        source = _node(cells["source"], columns, line)
        nodes.append(source)
        if cells.get("target"):
            target = _node(cells["target"], columns, line)
            nodes.append(target)
            edges.append(_edge(source, target, cells, line))
    return CausalGraph.of(edges, nodes, where)


def _rows(text: str, where: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each filled row below the header: where it stands, and its cells by column."""
    lines = io.StringIO(text, newline="").readlines()
    header_line, separator, header = _find_header(lines, where)
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    for row in reader:
        trimmed = [cell.strip() for cell in row]
        cells = dict(zip(header, trimmed, strict=False))
        if not any(cells.values()):
            continue
        line = f"{where} line {header_line + reader.line_num}"
        surplus = trimmed[len(header) :]
        if not cells.get("source") or any(surplus):
            raise InputError(
                f"{line} does not fit the header: it lacks a source, or has too many cells."
            )
        yield line, cells


def _find_header(lines: list[str], where: str) -> tuple[int, str, list[str]]:
    """The header's line number, the separator, and the columns' standard names."""
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS:
            header = _standard_names(line.split(separator))
            if "source" in header and "target" in header:
                return number, separator, header
    raise InputError(
        f'{where} has no header with the columns "source" and "target". Add one above the edges.'
    )


def _standard_names(cells: list[str]) -> list[str]:
    """Beside a "target", a column "effect" is no second target, so it keeps its name."""
    written = [cell.strip().strip('"').casefold() for cell in cells]
    names = []
    for name in written:
        standard = _STANDARD_HEADERS.get(name, name)
        names.append(name if standard in written else standard)
    return names


def _node(cell: str, columns: Sequence[Name] | None, line: str) -> Name:
    """The name in a cell, without the apostrophe that `spreadsheet_text` may have added."""
    is_escaped = spreadsheet_text(cell[1:]) == cell
    name = cell[1:] if is_escaped else cell
    return name if columns is None else find_column(name, columns, line)


def _edge(source: Name, target: Name, cells: dict[str, str], line: str) -> Edge:
    stability = cells.get("stability", "").replace(",", ".")
    try:
        return Edge(
            source=source,
            target=target,
            directed=_IS_DIRECTED[cells.get("type", "").casefold()],
            declared=_IS_DECLARED[cells.get("origin", "").casefold()],
            stability=float(stability) if stability else None,
        )
    except (KeyError, ValueError):
        raise InputError(
            f'{line}: "type" must be directed or undirected, "origin" declared or discovered, '
            'and "stability" a number.'
        ) from None
