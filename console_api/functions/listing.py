"""Lists a revision's files for the editor, with as much of their text as is worth sending."""

import codecs
import hashlib

from console_api.functions import schemas
from console_api.functions.convert import source_type_of
from console_api.functions.project import Project
from console_api.functions.schemas.files import Mode
from console_api.shared.body_limit import MAX_CODE_BYTES
from pulumi_fission.core.packaging.file import File

_MAX_TEXT_BYTES = 4 * MAX_CODE_BYTES


def mode_of(file: File) -> Mode:
    return "755" if file.executable else "644"


def to_listing(project: Project, is_current: bool, etag: str) -> schemas.ProjectFiles:
    """This reads every file, and blocks."""
    tree, language, handler, deps = project.tree, project.language, project.handler_file, project.deps_file
    remaining, files = _MAX_TEXT_BYTES, {}
    # Shallow ones first, so that a folder of dependencies does not crowd out the function's own.
    for path in sorted(tree.paths, key=lambda path: (path not in (handler, deps), path.count("/"))):
        file = tree.files[path]
        files[path] = listed = _describe(path, file, with_text=file.size <= min(remaining, MAX_CODE_BYTES))
        remaining -= 0 if listed.text is None else file.size
    detected = language.spell(project.entry) if language and project.entry else ""
    return schemas.ProjectFiles(
        revision=project.revision.number,
        current=is_current,
        etag=etag,
        language=language.name if language else None,
        source_type=source_type_of(project.revision),
        entrypoint=project.entrypoint or detected,
        entrypoint_is_set=project.entrypoint is not None,
        handler_file=handler,
        deps_file=deps,
        files=[files[path] for path in tree.paths],
    )


def _describe(path: str, file: File, *, with_text: bool) -> schemas.ProjectFile:
    digest, decoder = hashlib.sha256(), codecs.getincrementaldecoder("utf-8")()
    parts, is_binary = [], False
    for chunk in file.chunks():
        digest.update(chunk)
        try:
            is_binary = is_binary or b"\0" in chunk
            text = "" if is_binary else decoder.decode(chunk)
        except UnicodeDecodeError:
            is_binary = True
        else:
            parts.append(text if with_text else "")
    is_binary = is_binary or bool(decoder.getstate()[0])  # It ends within a character.
    return schemas.ProjectFile(
        path=path,
        size=file.size,
        mode=mode_of(file),
        sha256=digest.hexdigest(),
        binary=is_binary,
        text="".join(parts) if with_text and not is_binary else None,
    )
