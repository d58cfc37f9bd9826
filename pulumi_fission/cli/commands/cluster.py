"""Declares the commands about a whole cluster or namespace: doctor, import, load and prune."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulumi_fission.cli.options import SECONDS, cluster_options, header_option, json_option, method_option

if TYPE_CHECKING:
    from pulumi_fission.core.settings import Settings


@click.command()
@click.option("-n", "--namespace", default="default", show_default=True, help="The namespace you deploy to.")
@json_option
@cluster_options
def doctor(settings: Settings, namespace: str, as_json: bool) -> None:
    """Check that a cluster is ready for functions.

    Changes nothing. Exits with 1 when a check fails.

    \b
    Examples:
      pulumi-fission doctor
      pulumi-fission doctor --context production --namespace shop
    """
    from pulumi_fission.cli.doctor import run_checks

    if not run_checks(settings, namespace, as_json):
        raise SystemExit(1)


@click.command("import")
@click.argument("namespace")
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path), help="A new or empty folder.")
@click.option("--take-over", is_flag=True, help="Also adopt objects that another Pulumi stack manages.")
@cluster_options
def import_namespace(settings: Settings, namespace: str, out: Path, take_over: bool) -> None:
    """Write a Pulumi project that adopts a namespace.

    Only reads from the cluster. The objects become the project's at its first `pulumi up`.

    \b
    Examples:
      pulumi-fission import shop --out ./shop
      pulumi-fission import shop --out ./shop --take-over --context production
    """
    from pulumi_fission.cli.import_namespace import write_project

    write_project(settings, namespace, out, take_over)


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="[URL] ROUTE...")
@click.option("-n", "--requests", type=click.IntRange(1), default=100, show_default=True, help="For each route.")
@click.option("-c", "--concurrency", type=click.IntRange(1), default=10, show_default=True, help="Requests at a time.")
@method_option
@click.option("-d", "--data", help="The request body, @FILE, or @- for standard input.")
@header_option
@click.option("--warmup", type=click.IntRange(0), default=1, show_default=True, help="Unmeasured first requests.")
@click.option("--timeout", type=SECONDS, default=60, show_default=True, help="Seconds a request.")
@json_option
@cluster_options
def load(
    settings: Settings,
    targets: tuple[str, ...],
    requests: int,
    concurrency: int,
    method: str | None,
    data: str | None,
    headers: tuple[str, ...],
    warmup: int,
    timeout: float,
    as_json: bool,
) -> None:
    """Load-test routes, one after the other.

    Give whole URLs, a URL and then paths under it, or only paths, which go to the cluster's router. Exits with 1
    when any request fails or is answered with 400 or above.

    \b
    Examples:
      pulumi-fission load /hello --requests 900 --concurrency 90
      pulumi-fission load https://api.example.com /orders -d @order.json
    """
    from pulumi_fission.cli.load import LoadTest, parse_routes, run_load_test
    from pulumi_fission.cli.request_options import parse_headers, read_body
    from pulumi_fission.core.router.requests import method_name

    verb = method_name(method or ("GET" if data is None else "POST"))
    routes, fields, body = parse_routes(targets), parse_headers(headers), read_body(data)
    test = LoadTest(routes, requests, concurrency, warmup, timeout, verb, fields, body)
    if not run_load_test(settings, test, as_json):
        raise SystemExit(1)


@click.command()
@click.argument("namespace", required=False)
@click.option("--dry-run", is_flag=True, help="List the archives, and delete none.")
@click.option(
    "--wait",
    type=click.FloatRange(min=1),
    metavar="SECONDS",
    help="The time that a deploy gets to name its upload.  [default: 90]",
)
@json_option
@click.option("--s3-bucket", metavar="NAME", help="Also prune this bucket. No other cluster may use the same prefix.")
@click.option("--s3-prefix", metavar="FOLDER", help="The folder in the bucket.  [default: fission-packages]")
@click.option("--s3-region", metavar="NAME", help="The bucket's region.  [default: the AWS configuration's]")
@click.option("--s3-endpoint-url", metavar="URL", help="An S3-compatible server.")
@click.option("--s3-profile", metavar="NAME", help="The AWS profile.  [default: the AWS credential chain]")
@cluster_options
def prune(
    settings: Settings, namespace: str | None, dry_run: bool, wait: float | None, as_json: bool, **s3: str | None
) -> None:
    """Delete stored archives that no Package names.

    With no NAMESPACE it covers the whole cluster. Exits with 1 when an archive could not be deleted.

    \b
    Examples:
      pulumi-fission prune --dry-run
      pulumi-fission prune shop --s3-bucket my-functions
    """
    from pulumi_fission.cli.prune import prune_archives

    if not prune_archives(settings, namespace, s3, dry_run=dry_run, wait=wait, as_json=as_json):
        raise SystemExit(1)


COMMANDS = (doctor, import_namespace, load, prune)
