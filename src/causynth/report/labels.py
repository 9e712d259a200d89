"""Names as labels that fit a figure, and still differ."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable

from causynth.text import printable

ELLIPSIS = "…"


def shortened(names: Iterable[object], length: int) -> list[str]:
    """Long ones lose their end or, if that tells them apart, their middle or their start."""
    texts = [printable(" ".join(str(name).split())) for name in names]
    heads = [length - 1, *range(length // 2, -1, -1)]
    choices = [[_cut(text, head, length) for text in texts] for head in heads]
    labels = max(choices, key=lambda choice: len(set(choice)))
    counts = Counter(labels)
    return [
        f"{label} ({place})" if counts[label] > 1 else label
        for place, label in enumerate(labels, start=1)
    ]


def wrapped(text: str, width: int) -> list[str]:
    """Lines that break after a space or an underscore, where they can."""
    lines = [""]
    for word in re.findall(r"[^ _]*[ _]?", printable(text)):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [part for line in lines for part in textwrap.wrap(line, width)] or [""]


def _cut(text: str, head: int, length: int) -> str:
    if len(text) <= length:
        return text
    tail = length - head - 1
    return text[:head] + ELLIPSIS + text[len(text) - tail :]
