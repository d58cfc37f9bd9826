"""`pulumi-fission prune`: deletes the stored archives that no Package names."""

import asyncio
from dataclasses import asdict

import click
from pydantic import ValidationError

from pulumi_fission.cli import terminal
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers.pruning import DEFAULT_WAIT, Pruner, Report
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds.rules import dns_label
from pulumi_fission.core.s3_settings import S3Settings
from pulumi_fission.core.settings import Settings


def prune_archives(
    settings: Settings,
    namespace: str | None,
    s3: dict[str, str | None],
    *,
    dry_run: bool,
    wait: float | None,
    as_json: bool,
) -> bool:
    """Prune and print the results. Returns False if an archive could not be deleted."""
    if namespace is not None:  # An empty shell variable must not mean the whole cluster.
        try:
            dns_label(63)(namespace)
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="NAMESPACE") from None
    settings = settings.model_copy(update={"s3": _s3_settings(s3)})
    report = asyncio.run(_prune(settings, namespace, dry_run, wait or DEFAULT_WAIT))
    if as_json:
        terminal.print_json(_as_json(report, dry_run))
    else:
        click.echo(terminal.printable(_as_text(report, dry_run)))
    return not report.failed


def _s3_settings(options: dict[str, str | None]) -> S3Settings | None:
    given = {name.removeprefix("s3_"): value for name, value in options.items() if value is not None}
    try:
        # The read access only matters to uploads.
        return S3Settings.model_validate(given | {"read_access": "bucket-policy"}) if given else None
    except ValidationError as error:
        first = error.errors()[0]
        raise click.BadParameter(first["msg"], param_hint=f"--s3-{first['loc'][0]}".replace("_", "-")) from None


async def _prune(settings: Settings, namespace: str | None, dry_run: bool, wait: float) -> Report:
    with terminal.progress("Listing archives and Packages") as show_progress:
        async with Fission(settings) as fission:
            pruner = Pruner(fission, namespace)
            report = await pruner.survey(wait, show_progress)
            if report.unused and not dry_run:
                show_progress(f"Deleting {len(report.unused)} of them")
                await pruner.delete(report)
            return report


def _as_json(report: Report, dry_run: bool) -> Json:
    return {
        "dry_run": dry_run,
        "unused": [asdict(archive) for archive in report.unused],
        "spared": [asdict(archive) | {"reason": reason} for archive, reason in report.kept.items()],
        "failed": [asdict(archive) | {"reason": reason} for archive, reason in report.failed.items()],
        "notes": report.notes,
    }


def _as_text(report: Report, dry_run: bool) -> str:
    verb, count = "Would delete" if dry_run else "Deleted", terminal.quantity(len(report.unused), "archive")
    lines = [f"{verb} {archive.store} {archive.key}" for archive in report.unused]
    lines += [f"Spared {archive.store} {archive.key}: {reason}." for archive, reason in report.kept.items()]
    lines += [f"Not deleted {archive.store} {archive.key}" for archive in report.failed]
    lines += [*dict.fromkeys(report.failed.values()), *report.notes, f"{verb} {count}."]
    return "\n".join(lines)
