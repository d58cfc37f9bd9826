"""Compares a resource in a Pulumi stack with the cluster and with the files on disk.

It uses the provider's own diff, so it agrees with Pulumi. The Pulumi program is not run.
"""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pulumi_fission.cli.stack import StackResource
from pulumi_fission.cli.target import Scope
from pulumi_fission.core.changes import Change
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds.code import HasCode
from pulumi_fission.core.lifecycle import Lifecycle
from pulumi_fission.core.values import Values
from pulumi_fission.next_steps import PULUMI_WORDING
from pulumi_fission.provider.shapes import object_shape
from pulumi_fission.provider.unsaved_updates import UnsavedUpdate
from pulumi_fission.provider.values import path_keys, property_path

_CODE_ARGUMENTS = {*HasCode.code_fields, *HasCode.derived_fields, "deps", "include", "application"}
PLAIN_UP_NOTE = (
    "`pulumi up` does not look at the cluster: it leaves this as it is, unless the program has other code or arguments "
    "for it than the stack."
)


@dataclass(frozen=True)
class Comparison:
    """How one resource differs from what the stack stores for it.

    It names arguments and never gives their values, since any of them may be a secret.
    """

    urn: str
    revision: int | None
    """The revision that the stack stores."""
    problem: str | None = None
    """Why the comparison could not be made. If it is set, the fields below mean nothing."""
    exists: bool = True
    differs: bool = False
    """Whether the cluster holds something other than the stack does."""
    changed: tuple[str, ...] = ()
    """The arguments that `pulumi up --refresh` would restore."""
    files_changed: bool = False
    """Whether the code on disk is no longer the stack's."""
    unfinished: bool = False
    """Whether its last update has left something for a plain `pulumi up` to do."""
    always_refreshes: bool = False
    """Whether the project makes every `pulumi up` refresh."""

    @property
    def summary(self) -> str:
        if self.problem:
            return "not compared"
        if not self.exists:
            return "missing from the cluster"
        return f"differs in {', '.join(self.changed) or 'revision'}" if self.differs else "same"


async def compare(fission: Fission, resource: StackResource, scope: Scope) -> Comparison:
    lifecycle, state = Lifecycle(fission), resource.state
    revision = int(state["revision"]) if state.get("revision") else None
    try:
        live = await lifecycle.read(resource.kind, resource.id, state)
    except FissionError as error:  # Such as a Role that may look at everything but Secrets.
        return Comparison(resource.urn, revision, resource.secrets.scrub(error.describe(PULUMI_WORDING)))
    if live and state.get("uid") not in (None, live.state.get("uid")):
        return Comparison(resource.urn, revision, "It is not the object that the stack made. Check the context.")
    changed = _arguments_to_update(lifecycle, resource, live.state) if live else []
    is_other_revision = live is None or state.get("revision") not in (None, live.state.get("revision"))
    is_pending = UnsavedUpdate(resource.urn, state, resource.secrets).is_noted()
    return Comparison(
        urn=resource.urn,
        exists=live is not None,
        differs=is_other_revision or bool(changed),
        revision=revision,
        changed=tuple(changed),
        files_changed=await asyncio.to_thread(_files_changed, resource, scope.program_folder),
        unfinished=is_pending or bool(_arguments_to_update(lifecycle, resource, state)),
        always_refreshes=scope.always_refreshes,
    )


def describe_next_up(comparison: Comparison) -> list[str]:
    """Say in sentences what the next `pulumi up` will do about the difference. Empty if it has nothing to do."""
    stored = f"revision {comparison.revision}" if comparison.revision else "what the stack has"
    if comparison.problem:
        return [comparison.problem]
    if comparison.files_changed:
        return ["Its files have changed since the stack's last update, so the next `pulumi up` deploys them."]
    if comparison.unfinished:
        return ["Its last update is unfinished, so the next `pulumi up` deploys what the program says."]
    if not comparison.differs:
        return []
    effect = f"puts back the {' and '.join(comparison.changed)} of {stored}" if comparison.changed else "leaves it so"
    effect = effect if comparison.exists else "makes it again"
    if comparison.always_refreshes:
        return [f"Pulumi.yaml has `refresh: always`. If the program is unchanged, the next `pulumi up` {effect}."]
    return [PLAIN_UP_NOTE, f"If the program is unchanged, `pulumi up --refresh` {effect}."]


def _arguments_to_update(lifecycle: Lifecycle, resource: StackResource, state: Values) -> list[str]:
    """The arguments for which Pulumi would update that state, given the inputs of the stack's last update."""
    kind, ignored = resource.kind, resource.ignored_fields
    changes = kind.load(resource.inputs).changes_from(kind.load(state), ignored)
    changes += lifecycle.repairs(kind, state, resource.inputs, ignored, lambda _: None)
    names = (change.path[0] for change in changes if not _is_ignored(resource, change))
    return sorted({"code" if name in _CODE_ARGUMENTS else name for name in names})


def _is_ignored(resource: StackResource, change: Change) -> bool:
    """Whether `ignore_changes` has a path that covers the change. Pulumi's engine applies paths into an argument."""
    keys = path_keys(property_path(change.path, object_shape(resource.kind)))
    return any(keys[: len(ignored)] == ignored for ignored in map(path_keys, resource.ignore_changes))


def _files_changed(resource: StackResource, program_folder: Path) -> bool:
    inputs = resource.inputs
    current, stored = resource.kind.load(resource.with_paths_from(program_folder).inputs), resource.kind.load(inputs)
    is_on_disk = any(inputs.get(name) for name in ("source_dir", "archive", "include"))
    if not (is_on_disk and isinstance(current, HasCode) and isinstance(stored, HasCode)):
        return False
    current.note_deployed(inputs)
    try:
        current.derive()
    except FissionError:  # The files were valid when they were deployed, so they have changed.
        return True
    return current.has_new_code(stored, resource.ignored_fields)
