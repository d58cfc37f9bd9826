"""Sends an App's `smoke_test` and `checks` to its function, and compares the answers with those expected."""

import time
from dataclasses import dataclass

from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.apps.verification.excerpts import one_line, without_secrets
from pulumi_fission.core.errors import SmokeTestFailed, TimedOut
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.invocation import Request
from pulumi_fission.core.kinds import App
from pulumi_fission.core.kinds.app_check import Check
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.packaging import REVISION_HEADER
from pulumi_fission.core.pods import FunctionPods
from pulumi_fission.core.router import Reply

# How long a request is repeated while the router does not know a new function yet, or its pod is starting.
_STARTING_SECONDS = 15.0
# How long the smoke test is repeated when the code itself gave the wrong answer.
_WRONG_ANSWER_SECONDS = 3.0
_ROUTERS_404 = b"404 page not found\n"


@dataclass
class RequestChecks:
    """Runs the smoke test and the checks of an App against one Function."""

    fission: Fission
    app: App
    record: AppRecord
    """The Function to call, which may be a trial."""
    op: Operation

    async def smoke_test(self) -> None:
        """Send the smoke test. It is repeated for a few seconds, since the code may still be opening connections."""
        if self.app.smoke_test:
            await self._run("the smoke test", Check.load({"path": self.app.smoke_test}), is_repeatable=True)

    async def checks(self) -> None:
        """Send the checks in order. One that has reached the code is never repeated, since it may change data."""
        for number, check in enumerate(self.app.checks or [], 1):
            await self._run(f"check {number},", check, is_repeatable=False)

    async def _run(self, name: str, check: Check, *, is_repeatable: bool) -> None:
        sent = None if check.body is None else check.body.encode(errors="replace")
        call = Request.to_app(self.app, check.method, check.path, check.headers or {}, sent)
        request = f"{name} {call.method} {check.path}{'' if is_repeatable else ','}"
        self.op.progress(request.rstrip(","))
        wrong_answer_seconds = _WRONG_ANSWER_SECONDS if is_repeatable else 0
        outcome, began = "", time.monotonic()
        async for _ in self.op.polls():
            try:
                reply = await self._send(call)
            except TimedOut:
                outcome = "gave no answer in time"
                break
            if (problem := _mismatch(check, reply)) is None and not _is_routers_answer(reply):
                return
            body = await without_secrets(self.fission, self.record, reply.body[:65536].decode(errors="replace"))
            outcome = f"answered {reply.status}{problem or ''}: {one_line(body)}"
            may_be_starting = _is_routers_answer(reply) or (is_repeatable and reply.status in (502, 503))
            allowed = _STARTING_SECONDS if may_be_starting else wrong_answer_seconds
            if time.monotonic() - began >= allowed:
                break
        log = await without_secrets(
            self.fission, self.record, await FunctionPods(self.fission, self.record.function).log()
        )
        error = SmokeTestFailed(f"{request} {outcome}.", log, subject=self.app.title)
        raise error.suggest(NextStep.FIX_CODE).add_lines(log, "The function's log follows.")

    async def _send(self, call: Request) -> Reply:
        app, (path, _, query) = self.app, call.path.partition("?")
        return await self.fission.router.invoke(
            app.namespace,
            self.record.name,
            method=call.method,
            subpath=path,
            query=query,
            headers=call.headers,
            body=call.body,
            timeout=max(min(self.op.remaining, (app.timeout or 60) + app.specialization_timeout), 1),
        )


def _mismatch(check: Check, reply: Reply) -> str | None:
    """How the reply differs from the check, as the words after its status. None if it does not differ."""
    if check.status is None and reply.status >= 400:
        return ""
    if check.status not in (None, reply.status):
        return f", not {check.status}"
    if check.contains and check.contains not in reply.body.decode(errors="replace"):
        return f", without {check.contains!r}"
    return None


def _is_routers_answer(reply: Reply) -> bool:
    """Whether it is sure that the router answered by itself."""
    is_unknown = (reply.status, reply.body) == (404, _ROUTERS_404) and REVISION_HEADER not in reply.headers
    return is_unknown or reply.headers.get("X-Fission-Component") == "executor"
