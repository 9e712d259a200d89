"""Passwords, tokens and keys within URLs, which must be neither stored nor printed."""

import re
from urllib.parse import unquote

_SECRET_NAME = (
    r"[\w.-]*(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|jwt|sig(?:nature)?|credentials?"
    r"|(?<!ssl)(?<!ssl_)key)"
)
"""How the name of a secret option ends. A database's `sslkey` is a file's path."""
_PASSWORD = r"(?<=://)[^/]*:(?!\d+/[^@]*\?).*(?=@)"
"""As in db://user:password@host. A password may itself hold "@" or "/", but a port is none."""
_LONE_TOKEN = r"(?:(?<=http://)|(?<=https://))[^/]*(?=@)"
"""As in https://token@host."""
_SECRET_OPTION = rf"(?:[?&;]|(?<=odbc_connect=))\s*{_SECRET_NAME}\s*=.*"
"""As in db://host?password=…"""
_SECRETS = re.compile(f"{_PASSWORD}|{_LONE_TOKEN}|{_SECRET_OPTION}", re.IGNORECASE)
_URL = re.compile(r"(?P<scheme>[\w+]+://)\S+")


def holds_secret(url: str) -> bool:
    """An ODBC connection string is percent-encoded within its URL, so that is looked into too."""
    decoded = unquote(url.replace("+", " "))
    return bool(_SECRETS.search(url) or _SECRETS.search(decoded))


def without_secrets(text: str) -> str:
    """The text, with only the scheme left of each URL that holds a secret."""
    return _URL.sub(_safe_url, text)


def _safe_url(match: re.Match[str]) -> str:
    url = match.group()
    return f"{match['scheme']}…" if holds_secret(url) else url
