"""The text that a finished page shows, that inside its figures included."""

import base64
from html.parser import HTMLParser

_FIGURE = "data:image/svg+xml;base64,"


def shown_text(page: str) -> list[str]:
    reader = _Reader()
    reader.feed(page)
    return reader.pieces


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        source = dict(attrs).get("src") or ""
        if source.startswith(_FIGURE):
            self.pieces += shown_text(base64.b64decode(source.removeprefix(_FIGURE)).decode())

    def handle_data(self, data: str) -> None:
        if data.strip() and self.lasttag != "style":
            self.pieces.append(data.strip())
