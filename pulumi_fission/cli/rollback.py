"""`pulumi-fission rollback`: switches an App to a kept revision, and says what Pulumi will do about that."""

import asyncio
import signal
from dataclasses import dataclass

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.comparison import PLAIN_UP_NOTE, compare, describe_next_up
from pulumi_fission.cli.options import ScopeOptions
from pulumi_fission.cli.target import Scope, Target
from pulumi_fission.core import ownership
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.rollback import holder_for, require_revisions, revision_before, roll_back
from pulumi_fission.core.errors import Conflict, FissionError, SmokeTestFailed
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation
from pulumi_fission.next_steps import PULUMI_WORDING

_WORDING = {
    **PULUMI_WORDING,
    NextStep.FIX_CODE: "Revision {revision} cannot serve.",
    # Nobody stores the state of a rollback, so a plain `pulumi up` would not finish it.
    NextStep.FINISH: "Run pulumi up --refresh to make it whole.",
}
_NEXT_UP_WITHOUT_STACK = (PLAIN_UP_NOTE, "`pulumi up --refresh` deploys the code and variables that the program gives.")


@dataclass(frozen=True)
class _Outcome:
    """The App before and after the rollback, and what the next `pulumi up` will do."""

    before: AppRecord
    after: AppRecord
    next_up: list[str]


def roll_back_app(
    options: ScopeOptions, app: str, number: int | None, *, skip_checks: bool, timeout: float | None, as_json: bool
) -> None:
    target = Scope.read(options, require_stack=True).target(app)
    # So that SIGTERM undoes the change, as Ctrl-C does. A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        outcome = asyncio.run(_switch(target, number, skip_checks, timeout))
    except FissionError as error:
        hint = "If the stack's checks are for newer code, add --skip-checks." * isinstance(error, SmokeTestFailed)
        raise FissionError(target.scrub(error.describe(_WORDING))).add_lines(hint) from None
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    after, now, was = outcome.after, outcome.after.current.number, outcome.before.current.number
    if as_json:
        facts = {"namespace": after.namespace, "name": after.name, "revision": now, "previous_revision": was}
        terminal.print_json(facts | {"owner": ownership.holder_of(after.function), "next_up": outcome.next_up})
        return
    switched = "was serving already, so nothing has changed" if now == was else f"is serving, in place of {was}"
    lines = [f"{after.title}: revision {now} {switched}.", *outcome.next_up]
    if not after.owned_by_pulumi and now != was:
        lines.append("It belongs to the console, so its variables stay as they are, and no `pulumi up` changes it.")
    click.echo(terminal.printable("\n".join(lines)))


async def _switch(target: Target, number: int | None, skip_checks: bool, timeout: float | None) -> _Outcome:
    resource = target.resource
    async with target.connect() as (fission, before):
        after = before
        require_revisions(before)
        if resource and not ownership.same_stack(
            ownership.holder_of(before.function), ownership.holder_in(resource.state.get("owner"))
        ):
            raise Conflict(
                f"{before.title} at {await fission.cluster.server()} is not the stack's: it "
                f"{ownership.describe_holder(before.function)}. Check the context, or add --no-stack."
            )
        revision = revision_before(before) if number is None else before.revision(number)
        if revision != before.current:
            names = ("verify",) if skip_checks else ("verify", "smoke_test", "checks")
            tests = {name: resource.inputs.get(name) for name in names} if resource else {}
            if before.owned_by_pulumi and not (resource or skip_checks):
                terminal.note("Its stack was not read, so its smoke_test and checks, if it has any, are not run.")
            with terminal.progress(f"Switching {before.title} to revision {revision.number}") as show_progress:
                op = Operation(
                    holder_for(before),
                    timeout or (resource.update_timeout if resource else None),
                    progress=lambda message: show_progress(target.scrub(message)),
                    warn=lambda message: terminal.warn(target.scrub(message)),
                    wording=_WORDING,
                )
                try:
                    after = await roll_back(fission, before, revision, op, tests)
                except FissionError as error:
                    error.facts["revision"] = str(revision.number)
                    raise
        return _Outcome(before, after, await _explain_next_up(fission, target, after))


async def _explain_next_up(fission: Fission, target: Target, record: AppRecord) -> list[str]:
    if not record.owned_by_pulumi:
        return []
    if target.resource is None:
        holder = ownership.describe_holder(record.function)
        return [f"It {holder}, whose stack is not changed.", *_NEXT_UP_WITHOUT_STACK]
    comparison = await compare(fission, target.resource, target.scope)
    if comparison.problem:
        terminal.warn(f"The App could not be compared with the stack. {comparison.problem}")
        return list(_NEXT_UP_WITHOUT_STACK)
    next_up = describe_next_up(comparison)
    if comparison.differs:
        return [f"The stack still has revision {comparison.revision}.", *next_up]
    return next_up or ["The stack has that revision too, so an unchanged program leaves it serving."]
