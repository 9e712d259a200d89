"""The text that a finished page shows, that inside its figures included."""

import base64
from html.parser import HTMLParser

from causynth.report.canvas import SVG_URI_PREFIX


def shown_text(page: str) -> list[str]:
    """The pieces of text between the tags of an HTML page or an SVG image."""
    reader = _TextReader()
    reader.feed(page)
    return reader.pieces


class _TextReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        source = dict(attrs).get("src") or ""
        if source.startswith(SVG_URI_PREFIX):
            encoded = source.removeprefix(SVG_URI_PREFIX)
            image = base64.b64decode(encoded).decode()
            self.pieces += shown_text(image)

    def handle_data(self, data: str) -> None:
        text = data.strip()
        if text and self.lasttag != "style":
            self.pieces.append(text)
