"""Graph files, and the edge list in CSV."""

import csv
import io
from collections.abc import Sequence
from itertools import product
from os import fspath

from causynth.errors import InputError, find_column
from causynth.graph.dot import from_dot, to_dot
from causynth.graph.graph import CausalGraph, Edge
from causynth.records import Name
from causynth.storage import Url, read_text, write_bytes
from causynth.text import spreadsheet_text

_ENDS = dict.fromkeys(("from", "cause", "parent"), "source") | dict.fromkeys(
    ("to", "effect", "child"), "target"
)
_TYPES = {"": True, "directed": True, "->": True, "undirected": False, "--": False}
_ORIGINS = {"": True, "declared": True, "discovered": False}


def read_graph(url: Url, columns: Sequence[Name] | None = None) -> CausalGraph:
    """Read an edge list, or DOT if the name ends in .dot or .gv. With `columns`, each name must be one of them."""
    text, where = read_text(url), fspath(url)
    if not _is_dot(url):
        return _from_csv(text, where, columns)
    return (
        from_dot(text, where)
        if columns is None
        else from_dot(text, where).on_columns(columns, where)
    )


def write_graph(graph: CausalGraph, url: Url) -> None:
    write_bytes(url, (to_dot if _is_dot(url) else to_csv)(graph).encode())


def _is_dot(url: Url) -> bool:
    return fspath(url).lower().endswith((".dot", ".gv"))


def to_csv(graph: CausalGraph) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["source", "target", "type", "origin", "stability"])
    for edge in graph.edges:
        writer.writerow(
            [
                *map(spreadsheet_text, edge.pair),
                "directed" if edge.directed else "undirected",
                "declared" if edge.declared else "discovered",
                "" if edge.stability is None else f"{edge.stability:.2f}",
            ]
        )
    return text.getvalue()


def _from_csv(text: str, where: str, columns: Sequence[Name] | None) -> CausalGraph:
    lines = io.StringIO(text, newline="").readlines()
    start, separator, header = _find_header(lines, where)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    edges, nodes = [], []
    for row in reader:
        cells = dict(zip(header, (cell.strip() for cell in row), strict=False))
        line = f"{where} line {start + reader.line_num}"
        if not any(cells.values()):
            continue
        if not cells.get("source") or any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"{line} does not fit the header: it lacks a source, or has too many cells."
            )
        names: list[Name] = [
            _unquoted(cells[end]) for end in ("source", "target") if cells.get(end)
        ]
        nodes += (
            names := names
            if columns is None
            else [find_column(name, columns, line) for name in names]
        )
        if len(names) == 2:
            edges.append(_edge(names, cells, line))
    return CausalGraph.of(edges, nodes, where)


def _find_header(lines: list[str], where: str) -> tuple[int, str, list[str]]:
    """The number of lines down to the header, the separator, and the columns' standard names."""
    for (number, line), separator in product(enumerate(lines, 1), ",;\t|"):
        header = [cell.strip().strip('"').casefold() for cell in line.split(separator)]
        header = [name if _ENDS.get(name) in header else _ENDS.get(name, name) for name in header]
        if {"source", "target"} <= set(header):
            return number, separator, header
    raise InputError(
        f'{where} has no header with the columns "source" and "target". Add one above the edges.'
    )


def _edge(names: list[Name], cells: dict[str, str], line: str) -> Edge:
    try:
        return Edge(
            source=names[0],
            target=names[1],
            directed=_TYPES[cells.get("type", "").casefold()],
            declared=_ORIGINS[cells.get("origin", "").casefold()],
            stability=float(cells["stability"].replace(",", "."))
            if cells.get("stability")
            else None,
        )
    except (KeyError, ValueError):
        raise InputError(
            f'{line}: "type" must be directed or undirected, "origin" declared or discovered, and "stability" a number.'
        ) from None


def _unquoted(cell: str) -> str:
    return cell[1:] if spreadsheet_text(cell[1:]) == cell else cell
