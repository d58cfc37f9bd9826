"""The `fission-console doctor` command."""

import asyncio

import click

_WARNED = 3  # click exits with 2 on a wrong option.


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option("--strict", is_flag=True, help=f"Exit with {_WARNED} on a warning, or if something could not be checked.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long each check may take. The default is 30.",
)
def doctor(as_json: bool, strict: bool, timeout: float | None) -> None:
    """Check an installation, with the server's settings and credentials.

    Changes nothing. Exits with 1 when a check fails.

    \b
    Example:
      kubectl exec -n fission-console deploy/fission-console -- fission-console doctor
    """
    try:
        from console_api.doctor.service import CHECK_SECONDS, examine
    except ModuleNotFoundError as error:
        raise click.ClickException(f"{error}. Install the console: pip install 'pulumi-fission[console]'") from None
    from console_api.settings import read_settings
    from pulumi_fission.cli import terminal
    from pulumi_fission.core.diagnosis import CheckResult
    from pulumi_fission.core.errors import InvalidInput

    try:
        with terminal.progress("Checking the installation", in_logs=False):
            results = asyncio.run(examine(read_settings(), timeout or CHECK_SECONDS))
    except InvalidInput as error:
        results = [CheckResult("settings", "failed", str(error))]
    statuses = {result.status for result in results}
    if as_json:
        terminal.print_json({"ok": "failed" not in statuses, "checks": [result._asdict() for result in results]})
    else:
        for result in results:
            terminal.print_check(*result)
    raise SystemExit(1 if "failed" in statuses else _WARNED if strict and statuses != {"ok"} else 0)
