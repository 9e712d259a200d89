"""Two changes to Prefect's API, without which its UI loses what users type."""

import asyncio
import json
import re
from dataclasses import dataclass
from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send

BUSY_WAITS_SECONDS = (0.05, 0.2, 0.5, 1, 2)
"""Before each new try. SQLite is locked only while another request writes."""

_ONE_DEPLOYMENT = r"/api/deployments/[0-9a-f-]{36}"
_POLLING_TIMES = ("last_polled", "updated")


@dataclass(frozen=True)
class SteadyApi:
    """A request that finds the database locked is tried again, as Prefect's own clients do.

    And a deployment is shown without the times of the last poll. Those change every few seconds,
    and the form under Edit starts afresh whenever its deployment has changed.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/api/"):
            await self.app(scope, receive, send)
            return
        request = [await receive()]
        while request[-1].get("more_body"):
            request.append(await receive())
        is_form_data = scope["method"] == "GET" and re.fullmatch(_ONE_DEPLOYMENT, scope["path"])
        if is_form_data:
            plain = [header for header in scope["headers"] if header[0] != b"accept-encoding"]
            scope = {**scope, "headers": plain}

        for wait in (0, *BUSY_WAITS_SECONDS):
            await asyncio.sleep(wait)
            reply = await self._reply_to(scope, request, receive)
            if reply[0]["status"] != HTTPStatus.SERVICE_UNAVAILABLE:
                break
        if is_form_data and reply[0]["status"] == HTTPStatus.OK:
            reply = _without_polling_times(reply)
        for message in reply:
            await send(message)

    async def _reply_to(self, scope: Scope, request: list[Message], rest: Receive) -> list[Message]:
        unread = list(request)
        reply: list[Message] = []

        async def receive() -> Message:
            return unread.pop(0) if unread else await rest()

        async def send(message: Message) -> None:
            reply.append(message)

        try:
            await self.app(dict(scope), receive, send)
        except Exception:  # Starlette raises an error again once it has answered for it.
            if not reply:
                raise
        return reply


def _without_polling_times(reply: list[Message]) -> list[Message]:
    start, *parts = reply
    deployment = json.loads(b"".join(part.get("body", b"") for part in parts))
    body = json.dumps(deployment | dict.fromkeys(_POLLING_TIMES)).encode()
    headers = [header for header in start["headers"] if header[0] != b"content-length"]
    return [{**start, "headers": headers}, {"type": "http.response.body", "body": body}]
