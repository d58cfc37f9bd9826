"""`pulumi-fission revisions`."""

import asyncio

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.options import Where
from pulumi_fission.cli.target import Scope, Target
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.rollback import require_revisions
from pulumi_fission.core.documents import Json


def show_revisions(where: Where, app: str, as_json: bool) -> None:
    target = Scope.read(where).target(app)
    record = asyncio.run(_record(target))
    require_revisions(record)
    in_stack = target.resource.state.get("revision") if target.resource else None
    listed: list[Json] = [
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
        terminal.print_json(listed)
    else:
        click.echo(terminal.table([["REVISION", "CREATED", "CODE", "PACKAGE", "VARIABLES", ""], *map(_row, listed)]))


async def _record(target: Target) -> AppRecord:
    async with target.connect() as (_, record):
        return record


def _row(item: Json) -> list[str]:
    created = terminal.relative(item["created_at"]) if item["created_at"] else None
    cells = (item["revision"], created, (item["digest"] or "").rpartition(":")[2][:8], item["package"], item["secret"])
    notes = [click.style("serving", fg="green")] * item["serving"] + ["in the stack"] * bool(item["in_stack"])
    return [*(terminal.printable(str(cell or "-")) for cell in cells), ", ".join(notes)]
