"""`pulumi-fission prune`: deletes the stored archives that no Package names."""

import asyncio
import json
from dataclasses import asdict

import click
from pydantic import ValidationError

from pulumi_fission.cli.options import cluster_options
from pulumi_fission.core.drivers.pruning import DEFAULT_WAIT, Pruner, Report
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds.rules import dns_label
from pulumi_fission.core.settings import Settings
from pulumi_fission.core.stores.s3_settings import S3Settings


@click.command()
@click.argument("namespace", required=False)
@click.option("--dry-run", is_flag=True, help="List the archives, and delete none.")
@click.option(
    "--wait",
    type=click.FloatRange(min=1),
    default=DEFAULT_WAIT,
    show_default=True,
    metavar="SECONDS",
    help="The time that a deploy gets to name its upload.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option("--s3-bucket", metavar="NAME", help="Also prune this bucket. No other cluster may use the same prefix.")
@click.option("--s3-prefix", metavar="FOLDER", help="The folder in the bucket.  [default: fission-packages]")
@click.option("--s3-region", metavar="NAME", help="The bucket's region.  [default: the AWS configuration's]")
@click.option("--s3-endpoint-url", metavar="URL", help="An S3-compatible server.")
@click.option("--s3-profile", metavar="NAME", help="The AWS profile.  [default: the AWS credential chain]")
@cluster_options
def prune(
    settings: Settings, namespace: str | None, dry_run: bool, wait: float, as_json: bool, **s3: str | None
) -> None:
    """Delete stored archives that no Package names.

    With no NAMESPACE it covers the whole cluster. Exits with 1 when an archive could not be deleted.
    """
    if namespace is not None:  # An empty shell variable must not mean the whole cluster.
        try:
            dns_label(63)(namespace)
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="NAMESPACE") from None
    settings = settings.model_copy(update={"s3": _s3_settings(s3)})
    report = asyncio.run(_prune(settings, namespace, dry_run, wait))
    click.echo(_as_json(report, dry_run) if as_json else _as_text(report, dry_run))
    if report.failed:
        raise SystemExit(1)


def _s3_settings(options: dict[str, str | None]) -> S3Settings | None:
    given = {name.removeprefix("s3_"): value for name, value in options.items() if value is not None}
    try:
        # The read access only matters to uploads.
        return S3Settings.model_validate(given | {"read_access": "bucket-policy"}) if given else None
    except ValidationError as error:
        first = error.errors()[0]
        raise click.BadParameter(first["msg"], param_hint=f"--s3-{first['loc'][0]}".replace("_", "-")) from None


async def _prune(settings: Settings, namespace: str | None, dry_run: bool, wait: float) -> Report:
    async with Fission(settings) as fission:
        pruner = Pruner(fission, namespace)
        report = await pruner.survey(wait, lambda message: click.echo(message, err=True))
        if not dry_run:
            await pruner.delete(report)
        return report


def _as_json(report: Report, dry_run: bool) -> str:
    document = {
        "dry_run": dry_run,
        "unused": [asdict(archive) for archive in report.unused],
        "spared": [asdict(archive) | {"reason": reason} for archive, reason in report.spared.items()],
        "failed": [asdict(archive) | {"reason": reason} for archive, reason in report.failed.items()],
        "notes": report.notes,
    }
    return json.dumps(document, indent=2)


def _as_text(report: Report, dry_run: bool) -> str:
    verb, count = "Would delete" if dry_run else "Deleted", len(report.unused)
    lines = [f"{verb} {archive.store} {archive.key}" for archive in report.unused]
    lines += [f"Spared {archive.store} {archive.key}: {reason}." for archive, reason in report.spared.items()]
    lines += [f"Not deleted {archive.store} {archive.key}" for archive in report.failed]
    lines += [*dict.fromkeys(report.failed.values()), *report.notes, f"{verb} {count} archive{'s' * (count != 1)}."]
    return "\n".join(lines)
