"""The `fission-console verify-audit` command."""

import asyncio
import re
from contextlib import aclosing

import click


@click.command("verify-audit")
@click.option("--expect", metavar="ID:HASH", help="A head printed earlier. Everything up to it must be unchanged.")
def verify_audit(expect: str | None) -> None:
    """Check the audit log in BILLING_DSN, and print its head. Exits with 1 if an entry was changed or removed."""
    from pydantic import ValidationError

    from console_api.audit.chain import Head, verify
    from console_api.database import Database, DatabaseSettings
    from console_api.shared.errors import describe_invalid
    from pulumi_fission.core.errors import FissionError

    expected = None
    if expect:
        if not (parts := re.fullmatch(r"([0-9]+):([0-9a-f]*)", expect.strip().lower())):
            raise click.BadParameter("give it as this command printed it, ID:HASH.", param_hint="--expect")
        expected = Head(int(parts[1]), parts[2])

    async def check() -> Head:
        async with aclosing(Database(DatabaseSettings())) as database:
            if database.sqlite_file and not database.sqlite_file.exists():
                raise click.ClickException(f"{database.sqlite_file} does not exist. Set BILLING_DSN to the console's.")
            return await database.read(lambda connection: verify(connection, expected))

    try:
        head = asyncio.run(check())
    except ValidationError as error:
        raise click.ClickException(describe_invalid(error.errors())) from None
    except FissionError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"The audit log is intact: {head.id} entries. Head: {head}")
