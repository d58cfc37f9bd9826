"""Copies code from the cluster into the exported project, in a form that has the same digest when it is read back."""

import asyncio
from dataclasses import dataclass

from pulumi_fission.core import packaging
from pulumi_fission.core.apps import AppRecord, Apps
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers import builds
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds.code import Source
from pulumi_fission.core.kinds.package import looks_buildable
from pulumi_fission.core.packaging import Archive, Tree
from pulumi_fission.core.packaging.file import File, read_chunks
from pulumi_fission.core.packaging.ignore import IGNORE_FILE
from pulumi_fission.core.values import Values


@dataclass(frozen=True)
class ExportedCode:
    """A resource's code in the project: the arguments that name it, its files, and a comment for the program."""

    arguments: Values
    files: dict[str, File]
    comment: str | None = None


async def package_code(fission: Fission, package: Json, environment: Json, folder: str) -> ExportedCode:
    archive = await fission.archives.get(builds.given_archive(package), package["metadata"]["namespace"])
    image, has_source = at(environment, "spec.runtime.image") or "", builds.has_source(package)
    builds_by_default = bool(at(package, "spec.buildcmd"))
    takes_a_file = at(environment, "spec.keeparchive") or at(environment, "spec.version") == 1
    tree = None if takes_a_file else await asyncio.to_thread(_tree_in, archive)
    if tree is None:
        language = packaging.language_of_image(image)
        name = ("code.jar" if "jvm" in image else "code.zip") if archive.is_zip else language and language.main_file
        path = f"{folder}/{name or 'code'}"
        code = _archive_code(archive, path, "Its code ships as this one file, byte for byte.")
    else:
        code = _folder_code(tree, folder)
        if at(environment, "spec.builder.image"):
            builds_by_default |= looks_buildable(Source.of_tree(tree), image)
    if has_source != builds_by_default:
        code.arguments["build"] = has_source
    return code


async def app_code(fission: Fission, record: AppRecord, folder: str) -> ExportedCode:
    source = await Apps(fission).source(record)
    if source.tree is None:
        if text := source.text():
            return ExportedCode({"code": text[1]}, {})
        raise InvalidInput("It is one binary file, which an App cannot be given.")
    if await asyncio.to_thread(_round_trips_as_folder, source.tree):
        return _folder_code(source.tree, folder)
    archive = await asyncio.to_thread(Archive.zip, source.tree, exact=True)
    if await asyncio.to_thread(lambda: Tree.from_zip(archive).digest) != source.digest:
        raise InvalidInput("Its files would not be the same when they were read back.")
    return _archive_code(archive, f"{folder}/code.zip", "Its files would not survive being unpacked.")


def _tree_in(archive: Archive) -> Tree | None:
    try:
        tree = Tree.from_zip(archive, as_uploaded=False) if archive.is_zip else None
        # The digest reads every file, and so finds a damaged one now.
        return tree if tree and tree.digest and _round_trips_as_folder(tree) else None
    except InvalidInput:
        return None


def _round_trips_as_folder(tree: Tree) -> bool:
    """Whether the files would be read back unchanged from a folder.

    They would not with a `.fissionignore` or `.git` of their own, or with paths that differ only in letter case, which
    macOS and Windows take for one.
    """
    names = {name for path in tree.paths for name in path.casefold().split("/")}
    distinct = len({path.casefold() for path in tree.paths}) == len(tree.paths)
    return bool(tree.paths) and distinct and not names & {IGNORE_FILE, ".git"}


def _folder_code(tree: Tree, folder: str) -> ExportedCode:
    files = tree.files_for_folder()
    return ExportedCode({"source_dir": folder}, {f"{folder}/{path}": file for path, file in files.items()})


def _archive_code(archive: Archive, path: str, comment: str) -> ExportedCode:
    return ExportedCode({"archive": path}, {path: File(archive.size, lambda: read_chunks(archive.open()))}, comment)
