"""Passwords, tokens and keys within URLs, which must be neither stored nor printed."""

import re
from urllib.parse import unquote

_SECRET_NAME = (
    r"[\w.-]*(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|jwt|sig(?:nature)?|credentials?"
    r"|(?<!ssl)(?<!ssl_)key)"
)
"""How the name of a secret option ends. A database's `sslkey` is a file's path."""
_SECRETS = re.compile(
    # A password may itself hold "@" or "/". Before a web address, a token often stands alone.
    r"(?<=://)[^/]*:(?!\d+/[^@]*\?).*(?=@)|(?:(?<=http://)|(?<=https://))[^/]*(?=@)"
    rf"|(?:[?&;]|(?<=odbc_connect=))\s*{_SECRET_NAME}\s*=.*",
    re.IGNORECASE,
)


def holds_secret(url: str) -> bool:
    """An ODBC connection string is percent-encoded within its URL, so that is looked into too."""
    return any(_SECRETS.search(text) for text in (url, unquote(url.replace("+", " "))))


def without_secrets(text: str) -> str:
    """The text, with only the scheme left of each URL that holds a secret."""
    return re.sub(
        r"([\w+]+://)\S+", lambda url: f"{url[1]}…" if holds_secret(url[0]) else url[0], text
    )
