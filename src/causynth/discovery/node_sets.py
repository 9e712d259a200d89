"""Sets of numbered nodes, as the bits of an integer: bit i is set if node i is a member.

The search builds and looks up millions of sets, and integers are the quickest to copy and to hash.
As for Python's own sets, `a | b` is the union and `a & b` the intersection, and an empty set is
false.
"""

from collections.abc import Iterable

NodeSet = int

EMPTY: NodeSet = 0


def set_of(nodes: Iterable[int]) -> NodeSet:
    result = EMPTY
    for node in nodes:
        result |= 1 << node
    return result


def members(nodes: NodeSet) -> list[int]:
    """In rising order."""
    result = []
    while nodes:
        lowest_bit = nodes & -nodes
        result.append(lowest_bit.bit_length() - 1)
        nodes ^= lowest_bit
    return result


def size(nodes: NodeSet) -> int:
    return nodes.bit_count()


def contains(nodes: NodeSet, node: int) -> bool:
    return (nodes >> node) & 1 == 1


def with_node(nodes: NodeSet, node: int) -> NodeSet:
    return nodes | (1 << node)


def without_node(nodes: NodeSet, node: int) -> NodeSet:
    return nodes & ~(1 << node)


def difference(nodes: NodeSet, removed: NodeSet) -> NodeSet:
    return nodes & ~removed
