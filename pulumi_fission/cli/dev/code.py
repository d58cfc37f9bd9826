"""One look at the code on disk that a resource of the stack names."""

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


@dataclass(frozen=True)
class CodeOnDisk:
    """Two are equal when deploying one in place of the other would be of no use."""

    manifest: Manifest
    """Without editors' temporary files."""
    problem: str | None = None
    """Why it cannot be deployed."""
    inputs: Values = field(default_factory=dict, compare=False)
    """The resource's, as a check of these files would give them."""
    warnings: tuple[str, ...] = field(default=(), compare=False)
    folders: frozenset[Path] = field(default=frozenset(), compare=False)
    """Where a change to it would show."""


def paths_of(resource: StackResource) -> list[Path]:
    """The files and folders that its arguments name."""
    inputs = resource.inputs
    named = [inputs.get("source_dir"), inputs.get("archive"), *(inputs.get("include") or {}).values()]
    return [Path(path).expanduser().resolve() for path in named if path]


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
    except InvalidInput as error:
        return CodeOnDisk({}, str(error), folders=frozenset(folders))
    if source.tree is None:
        return CodeOnDisk({roots[0].name: source.digest}, None, model.values(), source.warnings, frozenset(folders))
    manifest = {path: digest for path, digest in source.tree.manifest.items() if not files.is_temporary(path)}
    folders |= _other_folders(source.tree, roots, folders)
    return CodeOnDisk(manifest, None, model.values(), source.warnings, frozenset(folders))


def _other_folders(tree: Tree, roots: list[Path], known: set[Path]) -> set[Path]:
    """Those of path dependencies, and of a workspace's lock file."""
    found = set(known)
    for folder in sorted({file.on_disk.resolve().parent for file in _without_installed(tree) if file.on_disk} - known):
        if any(root.is_relative_to(folder) for root in roots):
            found.add(folder)
        elif folder not in found:
            found |= {folder, *(inner for inner, _ in files.walk(folder))}
    return found


def _without_installed(tree: Tree) -> list[File]:
    return [file for path, file in tree.files.items() if "node_modules" not in path.split("/")]
