"""One look at the code on disk that a resource of the stack names."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pulumi_fission.cli.dev import files
from pulumi_fission.cli.dev.files import Manifest
from pulumi_fission.cli.stack import StackResource
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.code import HasCode
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.packaging.file import File
from pulumi_fission.core.values import Values

_FIRST_LINE_OF_DEV = re.compile(rb"^Stack: +\S+, of .*Pulumi\.\w+\r?$", re.MULTILINE)


@dataclass(frozen=True)
class CodeOnDisk:
    """Two are equal when deploying one in place of the other would be of no use."""

    manifest: Manifest
    """Without editors' temporary files, and any that this command's output goes to."""
    problem: str | None = None
    """Why it cannot be deployed."""
    inputs: Values = field(default_factory=dict, compare=False)
    """The resource's, as a check of these files would give them."""
    warnings: tuple[str, ...] = field(default=(), compare=False)
    folders: frozenset[Path] = field(default=frozenset(), compare=False)
    """Where a change to it would show."""
    paths: frozenset[Path] = field(default=frozenset(), compare=False)
    """The files and folders that it is made of."""


def paths_of(resource: StackResource) -> list[Path]:
    """The files and folders that its arguments name. They have been made absolute."""
    inputs = resource.inputs
    named = [inputs.get("source_dir"), inputs.get("archive"), *(inputs.get("include") or {}).values()]
    return [Path(os.path.realpath(path)) for path in named if path]


def read_code(resource: StackResource) -> CodeOnDisk:
    """Blocks."""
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
    # Those of path dependencies, a workspace's lock file, and clutter that `.fissionignore` keeps.
    for file in sorted(_files_on_disk(source.tree) if source.tree else (), key=lambda file: len(file.parts)):
        if any(root.is_relative_to(file.parent) for root in roots):
            paths.add(file)
        elif file.parent not in folders:
            paths.add(file.parent)
            folders |= {folder for folder, _ in files.walk(file.parent)}
        folders.add(file.parent)
    return CodeOnDisk(manifest, None, model.values(), source.warnings, frozenset(folders), frozenset(paths))


def _manifest(tree: Tree) -> Manifest:
    return {
        path: digest
        for path, digest in tree.manifest.items()
        if not (files.is_temporary(path) or _is_own_output(path, tree.files[path]))
    }


def _is_own_output(path: str, file: File) -> bool:
    """Each deploy adds to such a file, which would start the next."""
    may_be = Path(path).suffix in ("", ".log", ".out", ".txt")
    return may_be and _FIRST_LINE_OF_DEV.search(next(file.chunks(), b"")) is not None


def _files_on_disk(tree: Tree) -> list[Path]:
    shipped = (file.on_disk for path, file in tree.files.items() if "node_modules" not in path.split("/"))
    return [Path(os.path.normpath(path)) for path in shipped if path]
