"""Synthetic tables that give the same causal answers as the real ones."""

from typing import TYPE_CHECKING

from causynth.lazy import lazy_exports

if TYPE_CHECKING:
    from causynth.analyses.combining import combine
    from causynth.checks.assessing import assess, audit
    from causynth.discovery.finding import discover
    from causynth.errors import CausynthError, InputError
    from causynth.graph.files import read_graph, write_graph
    from causynth.graph.graph import CausalGraph
    from causynth.reading.ingestion import read_table
    from causynth.reading.writing import write_table
    from causynth.synthesis.synthesizer import Synthesizer

_MODULES = {
    "CausalGraph": ".graph.graph",
    "CausynthError": ".errors",
    "InputError": ".errors",
    "Synthesizer": ".synthesis.synthesizer",
    "assess": ".checks.assessing",
    "audit": ".checks.assessing",
    "combine": ".analyses.combining",
    "discover": ".discovery.finding",
    "read_graph": ".graph.files",
    "read_table": ".reading.ingestion",
    "write_graph": ".graph.files",
    "write_table": ".reading.writing",
}

__all__ = [
    "CausalGraph",
    "CausynthError",
    "InputError",
    "Synthesizer",
    "assess",
    "audit",
    "combine",
    "discover",
    "read_graph",
    "read_table",
    "write_graph",
    "write_table",
]

__getattr__ = lazy_exports(__name__, _MODULES)
