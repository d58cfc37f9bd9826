"""Reads the code of a stack's resource from disk, and works out which folders to watch for it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pulumi_fission.cli.dev import files
from pulumi_fission.cli.dev.files import FileDigests
from pulumi_fission.cli.stack import StackResource
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.code import HasCode
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.packaging.file import File
from pulumi_fission.core.values import Values

_DEV_OUTPUT_HEADER = re.compile(rb"^Stack: +\S+, of .*Pulumi\.\w+\r?$", re.MULTILINE)


@dataclass(frozen=True)
class CodeOnDisk:
    """A snapshot of a resource's code.

    Two snapshots are equal when there is no point in deploying one in place of the other.
    """

    manifest: FileDigests
    """Its files, except editors' temporary ones and any that the output of `dev` goes to."""
    problem: str | None = None
    """Why it cannot be deployed."""
    inputs: Values = field(default_factory=dict, compare=False)
    """The resource's inputs, as Pulumi's check would give them for these files."""
    warnings: tuple[str, ...] = field(default=(), compare=False)
    folders: frozenset[Path] = field(default=frozenset(), compare=False)
    """The folders to watch for a change to it."""
    paths: frozenset[Path] = field(default=frozenset(), compare=False)
    """The files and folders that it is made of."""


def paths_of(resource: StackResource) -> list[Path]:
    """The files and folders that the resource's arguments name. They must be absolute already."""
    inputs = resource.inputs
    named = [inputs.get("source_dir"), inputs.get("archive"), *(inputs.get("include") or {}).values()]
    return [Path(os.path.realpath(path)) for path in named if path]


def read_code(resource: StackResource) -> CodeOnDisk:
    """Take a snapshot. Code that cannot be deployed gives one with a `problem`. Blocks."""
    roots = paths_of(resource)
    folders = {files.nearest_folder_above(root) for root in roots}
    folders |= {folder for root in roots for folder, _ in files.walk(root)}
    model = resource.kind.load(resource.inputs)
    assert isinstance(model, HasCode)
    model.note_deployed(resource.state)
    try:
        source = model.source()
        assert source is not None
        model.derive_from(source)
        manifest = _manifest(source.tree) if source.tree else {roots[0].name: source.digest}
    except (InvalidInput, OSError) as error:
        return CodeOnDisk({}, str(error), folders=frozenset(folders), paths=frozenset(roots))
    paths = set(roots)
    # Add what the walk did not reach: path dependencies, a workspace's lock file, and files `.fissionignore` keeps.
    for file in sorted(_files_on_disk(source.tree) if source.tree else (), key=lambda file: len(file.parts)):
        if any(root.is_relative_to(file.parent) for root in roots):
            paths.add(file)
        elif file.parent not in folders:
            paths.add(file.parent)
            folders |= {folder for folder, _ in files.walk(file.parent)}
        folders.add(file.parent)
    return CodeOnDisk(manifest, None, model.values(), source.warnings, frozenset(folders), frozenset(paths))


def _manifest(tree: Tree) -> FileDigests:
    return {
        path: digest
        for path, digest in tree.manifest.items()
        if not (files.is_temporary(path) or _is_dev_output(path, tree.files[path]))
    }


def _is_dev_output(path: str, file: File) -> bool:
    """Whether the output of `dev` is redirected to this file. Each deploy adds to it, which would start the next."""
    is_text = Path(path).suffix in ("", ".log", ".out", ".txt")
    return is_text and _DEV_OUTPUT_HEADER.search(next(file.chunks(), b"")) is not None


def _files_on_disk(tree: Tree) -> list[Path]:
    shipped = (file.on_disk for path, file in tree.files.items() if "node_modules" not in path.split("/"))
    return [Path(os.path.normpath(path)) for path in shipped if path]
