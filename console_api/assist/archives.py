"""Checks and excerpts an uploaded zip, unpacking only a small part of it."""

import asyncio
import re
import time
from dataclasses import dataclass, field
from typing import BinaryIO

from console_api.assist.checker import Checker, TooComplex
from console_api.assist.schemas import ArchiveForm, ArchiveProblem, LintResult, Skipped
from console_api.assist.secret_files import has_secret_name
from console_api.shared.body_limit import MAX_ARCHIVE_BYTES, MIB, body_too_large
from console_api.shared.errors import RateLimited, error_text
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.reader import AppReader, app_from_record
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.packaging import Archive, Entry, Language, Tree, decode_text, detect_language, language
from pulumi_fission.core.packaging.languages.nodejs_applications import TYPESCRIPT

MAX_UNPACKED = 2 * MIB
MAX_EXPLAINED = 20_000

_MAX_NAMED = 1000
_MANIFEST = re.compile(
    r"(^|/)(\.fissionproject|package\.json|py(project|lock)\.toml|(uv|poetry|Pipfile)\.lock|pnpm-workspace\.yaml)$"
)
_INSTALLED = re.compile(r"(?:.*?/)??(?:node_modules|vendor|site-packages)/")


@dataclass
class Upload:
    """What was learnt about an uploaded zip, with the source files that fit in `MAX_UNPACKED`, the entry file first."""

    language: Language | None
    detected: Language | None
    contents: dict[str, bytes] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    problems: list[ArchiveProblem] = field(default_factory=list)
    entry: Entry | None = None
    entry_exists: bool | None = False
    language_matches: bool = False
    entrypoint: str = ""
    """The one that was looked for. Empty if it was detected."""

    def report(self, message: str, file: str | None = None) -> None:
        self.problems.append(ArchiveProblem(file=file, line=None, column=None, message=message))


def _spool(stream: BinaryIO) -> Archive:
    with Archive.spool() as spool:
        while chunk := stream.read(MIB):
            spool.write(chunk)
            if spool.size > MAX_ARCHIVE_BYTES:
                raise body_too_large(MAX_ARCHIVE_BYTES)
        return spool.finish()


async def replaced_function(fission: Fission, namespace: str, form: ArchiveForm) -> AppRecord | None:
    return await AppReader(fission).get(namespace, form.function) if form.function else None


async def read_upload(checker: Checker, namespace: str, form: ArchiveForm, replaced: AppRecord | None = None) -> Upload:
    """Inspect an uploaded zip in a thread, in one of the checker's slots."""
    async with checker.slot(namespace):
        return await asyncio.to_thread(_inspect, form, replaced)


def _inspect(form: ArchiveForm, replaced: AppRecord | None) -> Upload:
    name = form.language.strip() or (replaced.language if replaced else None)
    given = language(name) if name else None
    with _spool(form.archive.file) as archive:
        tree = Tree.from_zip(archive, verify=False)
    kept = app_from_record(replaced).entrypoint if replaced and not form.entrypoint.strip() else None
    upload = _inspect_files(tree, given, kept or form.entrypoint.strip())
    # As in a deploy, new code need not keep its handler where the old code had it.
    if kept and upload.entry_exists is False and not (moved := _inspect_files(tree, given, "")).problems:
        return moved
    return upload


def _inspect_files(tree: Tree, given: Language | None, entrypoint: str) -> Upload:
    detected = detect_language(tree)
    upload = Upload(given or detected, detected, entrypoint=entrypoint)
    chosen = upload.language
    if chosen is None:
        upload.report("The zip's language cannot be told from its files. Name the language, or add the code.")
        return upload
    _unpack(upload, tree, chosen, entrypoint)
    # Files that were not unpacked count as empty.
    known = Tree.from_files({path: upload.contents.get(path, b"") for path in tree.paths})
    known.outer_folders = tree.outer_folders
    try:
        upload.entry = chosen.entry(known, entrypoint)
        upload.entry_exists = None if upload.entry.file in upload.skipped else chosen.defines(known, upload.entry)
        chosen.bundle(known, entrypoint)
    except InvalidInput as error:
        upload.report(error_text(error))
    if upload.entry and upload.entry_exists is False:
        name = upload.entry.symbol or "a handler"
        upload.report(f"The file does not seem to define {name}. Add it, or set the entrypoint.", upload.entry.file)
    upload.language_matches = bool(upload.entry_exists) or (detected in (chosen, None) and bool(chosen.sources(tree)))
    if detected and not upload.language_matches:
        upload.report(f"The zip holds {detected.title} code, not {chosen.title}. Choose {detected.name}.")
    return upload


def _unpack(upload: Upload, tree: Tree, chosen: Language, entrypoint: str) -> None:
    remaining = MAX_UNPACKED

    def take(path: str) -> None:
        nonlocal remaining
        if path in upload.contents:
            return
        if tree.files[path].size > remaining:
            upload.skipped[path] = f"past the limit of {MAX_UNPACKED // MIB} MiB unpacked"
        else:
            remaining -= tree.files[path].size
            upload.contents[path] = tree.read(path)

    for path in tree.paths:
        if path == chosen.deps_file or (_MANIFEST.search(path) and not _INSTALLED.match(path)):
            take(path)
    try:
        names = Tree.from_files({path: upload.contents.get(path, b"") for path in tree.paths})
        if (file := chosen.project(names).in_archive(chosen.entry(names, entrypoint).file)) in tree:
            take(file)
    except InvalidInput:
        pass  # reported once the files are read
    own = set(chosen.sources(tree))
    for path in sorted(tree.paths, key=lambda path: (path not in own, path.count("/"))):
        if not path.endswith(chosen.suffixes):
            continue
        if installed := _INSTALLED.match(path):
            upload.skipped[installed[0]] = "installed dependencies"
        else:
            take(path)


async def lint(checker: Checker, namespace: str, form: ArchiveForm, replaced: AppRecord | None = None) -> LintResult:
    upload = await read_upload(checker, namespace, form, replaced)
    deadline = time.monotonic() + checker.settings.check_archive_timeout.total_seconds()
    chosen, entry = upload.language, upload.entry
    errors, checked = list(upload.problems), []
    for path, code in upload.contents.items():
        if chosen is None or path.endswith(".lock"):
            continue
        if path.endswith(TYPESCRIPT):
            upload.skipped[path] = "TypeScript, which the build checks"
            continue
        if time.monotonic() > deadline:
            upload.skipped[path] = "out of time"
            continue
        try:
            result = await checker.check_file(namespace, path, code, is_handler=bool(entry and path == entry.file))
        except TooComplex:
            upload.skipped[path] = "too complex to parse within the limits"
        except RateLimited:
            upload.skipped[path] = "out of time"
        else:
            checked += [path] if result.checked else []
            found = [ArchiveProblem(file=path, **problem.model_dump()) for problem in result.errors]
            # Packaging has refused the same manifest already, without its line.
            if found and (same := next((each for each in errors if each.message.startswith(f"{path} ")), None)):
                same.file, same.line, same.column = path, found[0].line, found[0].column
            else:
                errors += found
    skipped = [Skipped(file=file, reason=reason) for file, reason in list(upload.skipped.items())[:_MAX_NAMED]]
    if (unnamed := len(upload.skipped) - _MAX_NAMED) > 0:
        skipped.append(Skipped(file="...", reason=f"and {unnamed} more"))
    return LintResult(
        ok=not errors,
        errors=errors,
        language=chosen.name if chosen else None,
        detected_language=upload.detected.name if upload.detected else None,
        language_matches=upload.language_matches,
        entrypoint=upload.entrypoint or (chosen.spell(entry) if chosen and entry else None),
        entrypoint_exists=upload.entry_exists,
        checked=checked,
        skipped=skipped,
    )


def excerpt(upload: Upload) -> str:
    """At most `MAX_EXPLAINED` bytes of source files, each under its name. Other files may hold secrets."""
    entry_file = upload.entry.file if upload.entry else None
    deps_file = upload.language.deps_file if upload.language else None  # it may hold a registry's password
    shown = (path for path in upload.contents if path != deps_file and not has_secret_name(path))
    paths = sorted(shown, key=lambda path: path != entry_file)
    if not paths:
        raise InvalidInput(
            "The zip has no source file to explain, or none under 2 MiB. Check its language, or name the language."
        )
    text = b""
    for path in paths:
        text += f"--- {path} ---\n{decode_text(upload.contents[path])}\n".encode()
        if len(text) > MAX_EXPLAINED:
            note = "\n[The rest is left out.]"
            return text[: MAX_EXPLAINED - len(note)].decode(errors="ignore") + note
    return text.decode()
