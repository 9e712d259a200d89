"""Credentials, fetched where they are used so that no parameter, log or manifest holds them."""

import os
from typing import Any

from causynth.errors import InputError
from causynth_tasks.settings import Source


def database_password(source: Source) -> str | None:
    if source.password_block:
        from prefect.blocks.system import Secret

        try:
            block: Any = Secret.load(source.password_block, _sync=True)  # type: ignore[call-arg]
        except ValueError:
            raise InputError("password_block: Prefect has no Secret block of that name.") from None
        return str(block.get())
    if source.password_env and source.password_env not in os.environ:
        raise InputError("password_env: no environment variable of that name is set.")
    return os.environ[source.password_env] if source.password_env else None
