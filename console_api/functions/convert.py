"""Converts core's records to the API's response bodies."""

from contextlib import suppress
from urllib.parse import quote

from console_api.functions import schemas
from console_api.gateway.route_table import RouteTable
from console_api.gateway.trigger_route import Route, trigger_path
from console_api.shared.body_limit import MAX_CODE_BYTES
from console_api.shared.paths import PUBLIC_PREFIX
from pulumi_fission.core import ownership, packaging
from pulumi_fission.core.apps import AppRecord, Revision
from pulumi_fission.core.apps.status import state_of
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.drivers.builds import build_log
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.code import Source, as_text
from pulumi_fission.core.kinds.route_exposure import Cors
from pulumi_fission.core.packaging import Tree

_MAX_FILES = 500
_MAX_TEXT_BYTES = 2 * MAX_CODE_BYTES


def gateway_url(base: str, path: str) -> str:
    return f"{base}{PUBLIC_PREFIX}{quote(path, safe='/{}@:+=,')}"


def url_of(base: str, route: Route) -> str:
    return gateway_url(base, trigger_path(route.namespace, route.route))


def expiry(record: AppRecord) -> str | None:
    return record.expires_at.isoformat().replace("+00:00", "Z") if record.expires_at else None


def to_created(record: AppRecord, route: Route, base: str) -> schemas.CreatedFunction:
    return schemas.CreatedFunction(
        name=record.name,
        route=route.route,
        httptrigger=route.trigger,
        package=record.current.package,
        expires_at=expiry(record),
        url=url_of(base, route),
    )


def to_summary(
    record: AppRecord, base: str, routes: RouteTable, package: Json | None = None
) -> schemas.FunctionSummary:
    route, current = Route.of(record.route) if record.route else None, record.current
    state = state_of(record, package)
    return schemas.FunctionSummary(
        name=record.name,
        uid=record.function["metadata"]["uid"],
        namespace=record.namespace,
        language=record.language,
        environment=current.environment,
        package=current.package,
        entrypoint=_entrypoint(record),
        timeout=record.timeout,
        state=state,
        message=build_log(package)[-2000:] if package and state == "failed" else "",
        route=route.route if route else None,
        methods=record.methods,
        match_prefix=bool(route and route.is_prefix),
        host=(route.host or None) if route else None,
        cors=Cors.load(Cors.from_spec(allowed)) if (allowed := at(record.route, "spec.corsConfig")) else None,
        url=url_of(base, route) if route else None,
        short_url=gateway_url(base, route.route) if route and routes.holds_short_form(route) else None,
        source_type=source_type_of(current),
        revision=current.number,
        rolled_back_from=_rolled_back_from(record),
        created_at=record.created_at,
        updated_at=record.updated_at,
        expires_at=expiry(record),
        read_only=record.owned_by_pulumi,
        owner=ownership.holder_of(record.function) if record.owned_by_pulumi else None,
        etag=f'"{record.etag}"',
    )


def to_revision(record: AppRecord, item: Revision) -> schemas.Revision:
    return schemas.Revision(
        revision=item.number,
        package=item.package,
        created_at=item.created_at,
        current=item == record.current,
        rolled_back_from=_rolled_back_from(record) if item == record.current else None,
        source_type=source_type_of(item),
        archive_filename=item.filename,
    )


def to_source(code: Source, item: Revision, language_name: str | None) -> schemas.Source:
    """Read a revision's code for display; for a zip, `code` is the handler's file. This blocks."""
    if code.tree is None:
        return schemas.Source(code=(code.text() or (None, ""))[1], deps="", files=[])
    tree, language = code.tree, packaging.language(language_name) if language_name else None
    main = tree.paths[0] if len(tree.paths) == 1 else None
    if language:
        main = language.main_file if language.main_file in tree else main
        with suppress(InvalidInput):
            main = language.project(tree).in_archive(language.entry(tree, item.entrypoint).file)
    is_one_file = item.source_type == "code" and set(tree.paths) <= {main, language and language.deps_file}
    return schemas.Source(
        code=_text(tree, main) or "",
        deps=_text(tree, language.deps_file if language else None) or "",
        files=[] if is_one_file else _files(tree),
    )


def entrypoint_of(code: Source, record: AppRecord) -> str:
    """Name the handler as its author would, detecting it in the code if they named none. This blocks."""
    if record.current.digest and record.language and code.tree is not None and not record.current.entrypoint:
        with suppress(InvalidInput):
            return packaging.language(record.language).detect_entrypoint(code.tree)
    return _entrypoint(record)


def _entrypoint(record: AppRecord) -> str:
    current = record.current
    return current.entrypoint or "" if current.digest and current.language else current.handler


def _rolled_back_from(record: AppRecord) -> int | None:
    newest = max(item.number for item in record.revisions)
    return newest if newest > record.current.number else None


def source_type_of(item: Revision) -> schemas.SourceType:
    return "archive" if item.source_type == "archive" else "code"


def _text(tree: Tree, path: str | None) -> str | None:
    if path is None or path not in tree or tree.files[path].size > _MAX_TEXT_BYTES:
        return None
    with suppress(UnicodeDecodeError):
        return tree.read(path).decode()
    return None


def _files(tree: Tree) -> list[schemas.SourceFile]:
    remaining, files = _MAX_TEXT_BYTES, []
    # Shallow ones first, so that a folder of dependencies does not crowd out the function's own.
    for path in sorted(tree.paths, key=lambda path: (path.count("/"), path))[:_MAX_FILES]:
        fits = tree.files[path].size <= min(remaining, MAX_CODE_BYTES // 4)
        remaining -= tree.files[path].size if fits else 0
        files.append(schemas.SourceFile(path=path, text=as_text(tree.read(path)) if fits else None))
    return files
