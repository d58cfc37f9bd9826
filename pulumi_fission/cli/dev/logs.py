"""Shows the logs of the stack's Apps while `dev` runs."""

import asyncio
import re
from contextlib import aclosing
from datetime import UTC, datetime

from pulumi_fission.cli.dev.screen import AppView
from pulumi_fission.core.concurrency import cancel_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.logs import FunctionLogs

# Fission's Python server logs these in every pod, each in two formats. They would bury the App's own lines.
_SERVER_LINE = re.compile(
    r"(\[[-\d :,]+\] (INFO|DEBUG) in (server|socket_tracker):|[-\d :,]+ - (INFO|DEBUG) -) "
    r"(Websocket tracker initialized|Starting (bjoern|gevent) based server|specialize called with  filepath = .*"
    r"|moduleName = .* funcName = .*|__package__ = .*|Received signal Terminated|Found state\.json, removing)"
)


def is_server_noise(line: str) -> bool:
    return _SERVER_LINE.fullmatch(line) is not None


class AppLogs:
    """Follows the log of each App. It outlasts runs of Pulumi, so that no line is lost or shown twice."""

    def __init__(self) -> None:
        self._following: dict[tuple[AppView, Fission], asyncio.Task[None]] = {}

    def follow_only(self, functions: dict[tuple[AppView, Fission], Json]) -> None:
        """Follow the logs of these Functions, and stop following all others."""
        for key in self._following.keys() - functions.keys():
            self._following.pop(key).cancel()
        for key, function in functions.items():
            if key not in self._following or self._following[key].done():
                self._following[key] = asyncio.create_task(_follow(*key, function))

    async def aclose(self) -> None:
        await cancel_all(self._following.values())


async def _follow(view: AppView, fission: Fission, function: Json) -> None:
    try:
        async with aclosing(FunctionLogs(fission, function, warn=view.warn).follow(datetime.now(UTC))) as lines:
            async for line in lines:
                if not is_server_noise(line.text):
                    view.log(line.text)
    except FissionError as error:
        view.warn(f"Its log cannot be shown. {error}")
