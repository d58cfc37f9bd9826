"""`pulumi-fission revisions`: lists the revisions that an App keeps."""

import asyncio

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.options import ScopeOptions
from pulumi_fission.cli.target import Scope, Target
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.rollback import require_revisions
from pulumi_fission.core.documents import Json


def show_revisions(options: ScopeOptions, app: str, as_json: bool) -> None:
    target = Scope.read(options).target(app)
    record = asyncio.run(_read_record(target))
    require_revisions(record)
    in_stack = target.resource.state.get("revision") if target.resource else None
    revisions: list[Json] = [
        {
            "revision": item.number,
            "serving": item.number == record.current.number,
            "in_stack": str(item.number) == in_stack if target.resource else None,
            "created_at": item.created_at or None,
            "digest": item.digest,
            "package": item.package,
            # In the console a revision is code alone.
            "secret": item.secret if record.owned_by_pulumi else None,
        }
        for item in record.revisions_with_secrets
    ]
    if as_json:
        terminal.print_json(revisions)
    else:
        click.echo(terminal.table([["REVISION", "CREATED", "CODE", "PACKAGE", "VARIABLES", ""], *map(_row, revisions)]))


async def _read_record(target: Target) -> AppRecord:
    async with target.connect() as (_, record):
        return record


def _row(item: Json) -> list[str]:
    created = terminal.relative_time(item["created_at"]) if item["created_at"] else None
    cells = (item["revision"], created, (item["digest"] or "").rpartition(":")[2][:8], item["package"], item["secret"])
    notes = [click.style("serving", fg="green")] * item["serving"] + ["in the stack"] * bool(item["in_stack"])
    return [*(terminal.printable(str(cell or "-")) for cell in cells), ", ".join(notes)]
