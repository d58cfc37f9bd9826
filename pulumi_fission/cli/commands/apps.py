"""Declares the commands about deployed Apps: status, logs, invoke, revisions and rollback."""

import click

from pulumi_fission.cli.commands.completion import complete_app_name
from pulumi_fission.cli.options import SECONDS, ScopeOptions, header_option, json_option, method_option, scope_options

_app_argument = click.argument("app", shell_complete=complete_app_name)


@click.command()
@click.argument("app", required=False, shell_complete=complete_app_name)
@json_option
@scope_options
def status(options: ScopeOptions, app: str | None, as_json: bool) -> None:
    """Show what is serving, and whether it differs from the stack.

    APP is an App or a Function, as `name` or `namespace/name`. Without it, all of the stack's or the namespace's
    are listed.

    \b
    Examples:
      pulumi-fission status
      pulumi-fission status shop --stack production
      pulumi-fission status --namespace team-a --json
    """
    from pulumi_fission.cli.status import show_all, show_one

    if app is None:
        show_all(options, as_json)
    else:
        show_one(options, app, as_json)


@click.command()
@_app_argument
@click.option("-f", "--follow", is_flag=True, help="Go on printing new lines, also after a deploy, until Ctrl-C.")
@click.option("--since", metavar="WHEN", help="Only lines of the last 10m, 2h or such, or from a time on.")
@click.option("--tail", type=click.IntRange(0), metavar="LINES", help="Only so many past lines of each pod.")
@click.option("--build", is_flag=True, help="Print the log of the last build instead.")
@click.option("--json", "as_json", is_flag=True, help="Print each line as a JSON object.")
@scope_options
def logs(
    options: ScopeOptions, app: str, follow: bool, since: str | None, tail: int | None, build: bool, as_json: bool
) -> None:
    """Print what an App's pods have printed, in order of time.

    APP is an App or a Function, as `name` or `namespace/name`. A pod's log goes when Fission deletes the pod.

    \b
    Examples:
      pulumi-fission logs shop --follow
      pulumi-fission logs team-a/shop --since 10m
      pulumi-fission logs shop --build
    """
    if build and (follow or since is not None or tail is not None):
        raise click.UsageError("Fission stores a build's log whole, so --build takes no --follow, --since or --tail.")
    from pulumi_fission.cli.logs import parse_since, show_build_log, show_logs

    if build:
        show_build_log(options, app, as_json)
    else:
        show_logs(options, app, None if since is None else parse_since(since), tail, follow=follow, as_json=as_json)


@click.command()
@_app_argument
@click.argument("path", default="")
@method_option
@header_option
@click.option("-d", "--data", metavar="BODY", help="The request body, @FILE, or @- for standard input.")
@click.option("-i", "--include", is_flag=True, help="Also print the status and headers, on standard error.")
@click.option("--timeout", type=SECONDS, metavar="SECONDS", help="The longest silence.  [default: the App's limits]")
@click.option("--json", "as_json", is_flag=True, help="Print the status, headers, body and timing as JSON.")
@scope_options
def invoke(
    options: ScopeOptions,
    app: str,
    path: str,
    method: str | None,
    headers: tuple[str, ...],
    data: str | None,
    include: bool,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Call an App, whether or not it has a route.

    APP is an App or a Function, as `name` or `namespace/name`. PATH may have the route in front, and a query. The
    body goes to standard output. Exits with 1 when the status is 400 or above.

    \b
    Examples:
      pulumi-fission invoke shop
      pulumi-fission invoke shop '/orders?page=2' -H 'Accept: text/csv'
      pulumi-fission invoke shop /orders -X PUT -d @order.json
    """
    from pulumi_fission.cli.invoke import RequestOptions, call_app
    from pulumi_fission.cli.request_options import parse_headers, read_body

    request = RequestOptions(method, path, parse_headers(headers), None if data is None else read_body(data), timeout)
    if call_app(options, app, request, include=include, as_json=as_json) >= 400:
        raise SystemExit(1)


@click.command()
@_app_argument
@json_option
@scope_options
def revisions(options: ScopeOptions, app: str, as_json: bool) -> None:
    """List the revisions that an App keeps.

    \b
    Examples:
      pulumi-fission revisions shop
      pulumi-fission revisions team-a/shop --json
    """
    from pulumi_fission.cli.revisions import show_revisions

    show_revisions(options, app, as_json)


@click.command()
@_app_argument
@click.option("--to", type=click.IntRange(1), metavar="N", help="The revision.  [default: the one before the serving]")
@click.option("--skip-checks", is_flag=True, help="Leave out the stack's smoke_test and checks.")
@click.option("--timeout", type=SECONDS, metavar="SECONDS", help="When to give up and undo.  [default: 600]")
@json_option
@scope_options
def rollback(
    options: ScopeOptions, app: str, to: int | None, skip_checks: bool, timeout: float | None, as_json: bool
) -> None:
    """Switch an App back to a kept revision, with no build.

    The revision is verified like any release, and a failure leaves the App as it was. The Pulumi stack is not
    changed; the command says what the next `pulumi up` will do.

    \b
    Examples:
      pulumi-fission rollback shop
      pulumi-fission rollback shop --to 4 --stack production
    """
    from pulumi_fission.cli.rollback import roll_back_app

    roll_back_app(options, app, to, skip_checks=skip_checks, timeout=timeout, as_json=as_json)


COMMANDS = (status, logs, invoke, revisions, rollback)
