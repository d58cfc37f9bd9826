"""Assembles the exported project's files.

Objects are read the way that a Pulumi import reads them, so the program matches what the import expects.
"""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import yaml

from pulumi_fission.core import checks
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import InvalidInput, NotFound, StorageError
from pulumi_fission.core.export.program import Entry, one_line, write_program
from pulumi_fission.core.export.selection import Candidate, Selection, select
from pulumi_fission.core.export.sources import ExportedCode, app_code, package_code
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import Package, timers
from pulumi_fission.core.lifecycle import Lifecycle
from pulumi_fission.core.packaging import Archive, Tree
from pulumi_fission.core.packaging.file import File

_MAX_CONCURRENT_READS = 8
_INLINE_CODE = ("code", "deps", "file_name")
_README = """# {namespace}

A Pulumi project for the Fission namespace `{namespace}`. In a Python environment that has `pulumi-fission`, and with a
kubeconfig that may manage that namespace, run:

```sh
pulumi stack init dev
pulumi up
```

That adopts the existing objects, and changes none of their specs. From then on, edit `__main__.py` or the code under
`functions/`, and run `pulumi up` again. `pulumi destroy` deletes the objects.

Secrets are referred to by name, and their values are not in this project.
"""


@dataclass(frozen=True)
class Project:
    """An exported Pulumi project: its files, what it adopts, and what it leaves out."""

    files: Tree
    adopted: list[tuple[str, str]]
    """The kind and name of each resource."""
    left_out: list[str]
    warnings: list[str]

    def archive(self) -> Archive:
        """The project as a zip. Blocks."""
        return Archive.zip(self.files)


async def export_project(
    fission: Fission,
    namespace: str,
    *,
    apps_only: bool = False,
    take_over: bool = False,
    config: Mapping[str, str] | None = None,
    progress: Callable[[str], object] = lambda _: None,
) -> Project:
    """Export the namespace as a Pulumi project. It changes nothing in the cluster.

    :param apps_only: Take every Function as an App, and nothing else.
    :param take_over: Also take what another Pulumi stack manages.
    :param config: More of the provider's settings for `Pulumi.yaml`, by their keys there.
    """
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        raise InvalidInput(f"{namespace[:100]!r} is not the name of a namespace. `kubectl get namespaces` lists them.")
    selection = await select(fission, namespace, apps_only=apps_only, take_over=take_over)
    progress(f"Reading {len(selection.selected)} objects and their code")
    exporter = _Exporter(fission, selection)
    found = await gather_all(*(exporter.entry(candidate) for candidate in selection.selected))
    entries = sorted(filter(None, found), key=Entry.sort_key)
    left_out, warnings = (sorted(map(one_line, lines)) for lines in (selection.left_out, exporter.warnings))

    settings = {f"fission:{key}": {"value": value} for key, value in {"namespace": namespace, **(config or {})}.items()}
    sections = {"Left out": left_out, "Warnings": warnings}
    notes = [f"\n## {name}\n\n" + "".join(f"- {line}\n" for line in body) for name, body in sections.items() if body]
    texts = {
        "Pulumi.yaml": yaml.safe_dump({"name": namespace, "runtime": "python", "config": settings}, sort_keys=False),
        "__main__.py": write_program(namespace, entries),
        "README.md": _README.format(namespace=namespace) + "".join(notes),
        # Code is compared by content, so git must not change its line ends.
        ".gitattributes": "functions/** -text\n",
    }
    files = exporter.files | {path: File.of(text.encode()) for path, text in texts.items()}
    return Project(Tree(files), [(entry.kind, entry.name) for entry in entries], left_out, warnings)


class _Exporter:
    """Turns each selected object into an entry of the program, and collects its code files and warnings."""

    def __init__(self, fission: Fission, selection: Selection) -> None:
        self._fission = fission
        self._lifecycle = Lifecycle(fission)
        self._selection = selection
        self._semaphore = asyncio.Semaphore(_MAX_CONCURRENT_READS)
        self._app_names = {candidate.name for candidate in selection.selected if candidate.record}
        self.files: dict[str, File] = {}
        self.warnings: list[str] = []

    async def entry(self, candidate: Candidate) -> Entry | None:
        async with self._semaphore:
            try:
                return await self._entry(candidate)
            except (InvalidInput, NotFound) as error:
                self._selection.left_out.append(str(error.about(candidate.title)))
                return None

    async def _entry(self, candidate: Candidate) -> Entry:
        kind = candidate.kind
        found = await self._lifecycle.read(kind, candidate.id)
        if found is None:
            raise NotFound("it was deleted meanwhile.")
        arguments = {name: value for name, value in found.inputs.items() if name not in (*_INLINE_CODE, "env_vars")}
        if arguments.get("route") == ("" if arguments.get("schedule") else f"/{candidate.name}"):
            del arguments["route"]
        model, problems = checks.check(kind, arguments, existing=arguments)
        if problems:
            raise InvalidInput(f"Pulumi would refuse it as it stands ({'; '.join(map(str, problems))}).")
        self.warnings += found.warnings

        entry = Entry(kind.__name__, candidate.name, arguments)
        if tolerated := checks.tolerated_problems(kind, arguments):
            caveat = f"adopted as it stands, but Pulumi would not make it anew ({'; '.join(map(str, tolerated))})."
            self.warnings.append(f"{candidate.title}: {caveat}")
            entry.comments.append(f"This is {caveat}")
        if paused := _paused_schedule(candidate):
            caveat = f"schedule is paused, by a date that never comes. To resume it, write {paused!r} in its place."
            self.warnings.append(f"{candidate.title}: its {caveat}")
            entry.comments.append(f"Its {caveat}")
        # An import fails on any difference, and an object can have values that no argument can express.
        changes = self._lifecycle.diff(kind, found.state, model.values())
        entry.ignore_changes = sorted({change.path[0] for change in changes})
        if "function_weights" in arguments and candidate.name in self._selection.canary_triggers:
            entry.ignore_changes.append("function_weights")
            entry.comments.append("A CanaryConfig moves these weights.")
        del arguments["name"], arguments["namespace"]
        if code := await self._code(candidate):
            arguments |= code.arguments
            self.files |= code.files
            entry.comments += filter(None, [code.comment])
        return entry

    async def _code(self, candidate: Candidate) -> ExportedCode | None:
        folder = f"functions/{candidate.name}"
        try:
            if candidate.record:
                return await app_code(self._fission, candidate.record, folder)
            if candidate.kind is not Package or not self._fission.archives.is_ours(
                builds.given_archive(candidate.live)
            ):
                return None
            environment = self._selection.environments.get(at(candidate.live, "spec.environment.name"), {})
            folder += "_package" if candidate.name in self._app_names else ""
            return await package_code(self._fission, candidate.live, environment, folder)
        except (InvalidInput, NotFound, StorageError) as error:
            if not any(warning.startswith(f"{candidate.title}: its code") for warning in self.warnings):
                self.warnings.append(f"{candidate.title}: its code is not in the project. {error}")
            comment = "Its code could not be copied. It keeps what it has until you give it a source_dir."
            return ExportedCode({}, {}, comment)


def _paused_schedule(candidate: Candidate) -> str | None:
    trigger = candidate.record.schedule if candidate.record else candidate.live
    has_schedule = candidate.record or candidate.kind.api is apis.TIME_TRIGGER
    return timers.schedule_text(trigger) if has_schedule and trigger and timers.is_paused(trigger) else None
