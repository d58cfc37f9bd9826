"""`pulumi-fission status`: shows what is serving, and how it differs from the stack."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.comparison import Comparison, compare, describe_next_up
from pulumi_fission.cli.options import ScopeOptions
from pulumi_fission.cli.stack import StackResource
from pulumi_fission.cli.target import Scope, Target
from pulumi_fission.cli.terminal import printable, relative_time
from pulumi_fission.core import ownership
from pulumi_fission.core.apps.reader import AppReader
from pulumi_fission.core.apps.status import AppStatus, PodStatus, TriggerStatus, statuses
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings

_COLOURS = {"ready": "green", "same": "green", "succeeded": "green", "failed": "red", "no package": "red"}


@dataclass
class _Overview:
    """What was read from the cluster, with a comparison for everything that the stack has."""

    apps: list[tuple[AppStatus, Comparison | None]] = field(default_factory=list)
    others: list[tuple[StackResource, Comparison]] = field(default_factory=list)
    """The stack's resources that are not among `apps`."""


def show_one(options: ScopeOptions, app: str, as_json: bool) -> None:
    target = Scope.read(options).target(app)
    with terminal.progress("Reading the cluster", in_logs=False):
        overview = asyncio.run(_read_one(target))
    if as_json:
        terminal.print_json(_app_json(target.scope, *overview.apps[0]) | {"resources": _others_json(overview)})
    else:
        click.echo("\n".join([*_format_details(target.scope, *overview.apps[0]), *_format_others(overview)]))


def show_all(options: ScopeOptions, as_json: bool) -> None:
    scope = Scope.read(options)
    with terminal.progress("Reading the cluster", in_logs=False):
        overview = asyncio.run(_read_all(scope))
    if as_json:
        apps = [_app_json(scope, *each) for each in overview.apps]
        terminal.print_json(
            {"stack": scope.stack and scope.stack.name, "apps": apps, "resources": _others_json(overview)}
        )
    elif lines := [*_format_list(scope, overview), *_format_others(overview)]:
        click.echo("\n".join(lines))
    else:
        terminal.note(f"Namespace {scope.settings().namespace} has no App or Function.")


async def _read_one(target: Target) -> _Overview:
    scope, resource = target.scope, target.resource
    async with target.connect() as (fission, record):
        [status] = await statuses(fission, [record])
        # A plain Function's code and triggers are resources of their own.
        parts = {("Package", record.current.package), *((each.kind, each.name) for each in status.triggers)}
        others = [
            each
            for each in scope.resources
            if (each.kind.__name__, each.state["name"]) in parts
            and scope.settings(each.state["namespace"], each) == target.settings
        ]
        own = await compare(fission, resource, scope) if resource else None
        compared = await gather_all(*(compare(fission, each, scope) for each in others))
    return _Overview([(status, own)], list(zip(others, compared, strict=True)))


async def _read_all(scope: Scope) -> _Overview:
    """Read the stack's Functions, in any namespace. With --namespace, or if it has none, read the whole namespace."""
    unfiltered = None if scope.functions and scope.options.namespace is None else scope.settings()
    by_settings: dict[Settings, list[StackResource]] = {unfiltered: []} if unfiltered else {}
    for each in scope.resources:
        if scope.options.namespace is None or each.state["namespace"] == scope.settings().namespace:
            by_settings.setdefault(scope.settings(each.state["namespace"], each), []).append(each)
    overview = _Overview()
    for settings, resources in by_settings.items():
        async with Fission(settings) as fission:
            compared = await gather_all(*(compare(fission, each, scope) for each in resources))
            pairs = list(zip(resources, compared, strict=True))
            own = {each.state["name"]: comparison for each, comparison in pairs if each in scope.functions}
            records = await AppReader(fission).list(settings.namespace) if own or settings == unfiltered else []
            found = await statuses(fission, [each for each in records if settings == unfiltered or each.name in own])
        names = {status.name for status in found}
        overview.apps += [(status, own.get(status.name)) for status in found]
        overview.others += [
            pair for pair in pairs if not (pair[0] in scope.functions and pair[0].state["name"] in names)
        ]
    return overview


def _app_json(scope: Scope, status: AppStatus, comparison: Comparison | None) -> Json:
    stack = {"name": scope.stack.name} | _comparison_json(comparison) if scope.stack and comparison else None
    return asdict(status) | {"stack": stack}


def _others_json(overview: _Overview) -> list[Json]:
    return [{"kind": each.kind.__name__, "id": each.id} | _comparison_json(diff) for each, diff in overview.others]


def _comparison_json(comparison: Comparison) -> Json:
    return asdict(comparison) | {"next_up": describe_next_up(comparison)}


def _format_list(scope: Scope, overview: _Overview) -> list[str]:
    if not overview.apps:
        return []
    has_several_namespaces = len({status.namespace for status, _ in overview.apps}) > 1
    rows = [["NAME", "STATE", "REVISION", "PODS", "UPDATED", "NEXT RUN", "URL", "STACK"]]
    for status, comparison in overview.apps:
        next_run = min((each.next_run for each in status.triggers if each.next_run), default=None)
        rows.append(
            [
                f"{status.namespace}/{status.name}" if has_several_namespaces else status.name,
                _coloured(status.state),
                str(status.revision or "-"),
                "?" if status.pods is None else str(sum(pod.state == "ready" for pod in status.pods)),
                relative_time(status.updated_at),
                relative_time(next_run) if next_run else "-",
                printable(status.url or "-"),
                _format_comparison(comparison) if comparison else "not in it",
            ]
        )
    return [terminal.table([row if scope.stack else row[:-1] for row in rows])]


def _format_details(scope: Scope, status: AppStatus, comparison: Comparison | None) -> list[str]:
    build = status.build
    built = build and (
        "none needed" if build.status == "none" else f"{_coloured(printable(build.status))} {relative_time(build.at)}"
    )
    facts = {
        "State": [_coloured(status.state)],
        "Revision": [str(status.revision)] if status.revision else [],
        "Updated": [relative_time(status.updated_at)],
        "Expires": [relative_time(status.expires_at)] if status.expires_at else [],
        "URL": [printable(status.url)] if status.url else [],
        "Runs in": [printable(f"Environment {status.environment}")] if status.environment else [],
        "Pods": _format_pods(status.pods),
        "Triggers": _align([_format_trigger(each) for each in status.triggers]) or ["none"],
        "Last build": [f"{built} (Package {build.package})"] if build else [],
        "Stack": _format_stack(scope, status, comparison),
    }
    rows = [("" if number else f"  {name}", line) for name, lines in facts.items() for number, line in enumerate(lines)]
    title = click.style(f"{status.kind} {status.namespace}/{status.name}", bold=True)
    return [title, terminal.table(rows, has_heading=False)]


def _format_pods(pods: list[PodStatus] | None) -> list[str]:
    if pods is None:
        return ["these credentials may not list them"]
    rows = [
        (
            pod.name,
            _coloured(printable(pod.state)),
            f"revision {pod.revision}" if pod.revision else "",
            terminal.quantity(pod.restarts, "restart") if pod.restarts else "",
        )
        for pod in pods
    ]
    return _align(rows) or ["none; the next call starts one"]


def _format_trigger(trigger: TriggerStatus) -> tuple[str, str]:
    on = printable(trigger.on)
    if trigger.next_run:
        on += f", next at {trigger.next_run.astimezone():%Y-%m-%d %H:%M:%S %Z} ({relative_time(trigger.next_run)})"
    if trigger.problem:
        on += "  " + click.style(printable(trigger.problem), fg="red")
    return f"{trigger.kind} {trigger.name}", on


def _format_stack(scope: Scope, status: AppStatus, comparison: Comparison | None) -> list[str]:
    if scope.stack and comparison:
        stored = f" (the stack has revision {comparison.revision})" if comparison.revision != status.revision else ""
        return [
            f"{printable(scope.stack.name)}: {_format_comparison(comparison)}{stored * bool(comparison.revision)}",
            *map(printable, describe_next_up(comparison)),
        ]
    if status.owner is None:
        return ["none manages it"]
    if status.owner.startswith(ownership.CONSOLE_PREFIX):
        return ["none; it belongs to the console"]
    return [printable(f"not compared; it belongs to {status.owner}")]


def _format_others(overview: _Overview) -> list[str]:
    """A line for each other resource that differs from the stack, and one that counts the rest."""
    lines = [
        f"{each.kind.__name__} {each.id}: {_format_comparison(comparison)}"
        for each, comparison in overview.others
        if describe_next_up(comparison)
    ]
    same = Counter(each.kind.__name__ for each, comparison in overview.others if not describe_next_up(comparison))
    if same:
        lines.append("As in the stack: " + ", ".join(terminal.quantity(n, kind) for kind, n in same.items()))
    return ["", *lines] if lines and overview.apps else lines


def _format_comparison(comparison: Comparison) -> str:
    also = ", files changed" * comparison.files_changed + ", update unfinished" * comparison.unfinished
    return _coloured(comparison.summary + also)


def _align(rows: Sequence[Sequence[str]]) -> list[str]:
    return terminal.table(rows, has_heading=False).split("\n") if rows else []


def _coloured(word: str) -> str:
    return click.style(word, fg=_COLOURS.get(word, "yellow"))
