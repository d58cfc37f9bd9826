"""Core's records as the API shows them."""

from contextlib import suppress
from urllib.parse import quote

from console_api.bodies import MAX_CODE_BYTES
from console_api.functions import responses
from console_api.gateway.proxy import PUBLIC_PREFIX
from console_api.gateway.route import Route, trigger_path
from console_api.gateway.table import RouteTable
from pulumi_fission.core import ownership, packaging
from pulumi_fission.core.apps import AppRecord, Revision
from pulumi_fission.core.apps.status import build_log, state_of
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.code import Source, as_text
from pulumi_fission.core.kinds.routed import Cors
from pulumi_fission.core.packaging import Tree

_MOST_FILES = 500
_MOST_TEXT_BYTES = 2 * MAX_CODE_BYTES


def gateway_url(base: str, path: str) -> str:
    return f"{base}{PUBLIC_PREFIX}{quote(path, safe='/{}@:+=,')}"


def url_of(base: str, route: Route) -> str:
    return gateway_url(base, trigger_path(route.namespace, route.route))


def expiry(record: AppRecord) -> str | None:
    return record.expires_at.isoformat().replace("+00:00", "Z") if record.expires_at else None


def created(record: AppRecord, route: Route, base: str) -> responses.CreatedFunction:
    return responses.CreatedFunction(
        name=record.name,
        route=route.route,
        httptrigger=route.trigger,
        package=record.current.package,
        expires_at=expiry(record),
        url=url_of(base, route),
    )


def summary(record: AppRecord, base: str, routes: RouteTable, package: Json | None = None) -> responses.FunctionSummary:
    route, current = Route.of(record.route) if record.route else None, record.current
    state = state_of(record, package)
    return responses.FunctionSummary(
        name=record.name,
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
        source_type=_source_type(current),
        created_at=record.created_at,
        updated_at=record.updated_at,
        expires_at=expiry(record),
        read_only=record.owned_by_pulumi,
        owner=ownership.holder_of(record.function) if record.owned_by_pulumi else None,
        etag=f'"{record.etag}"',
    )


def revision(record: AppRecord, item: Revision) -> responses.Revision:
    return responses.Revision(
        revision=item.number,
        package=item.package,
        created_at=item.created_at,
        current=item == record.current,
        source_type=_source_type(item),
        archive_filename=item.filename,
    )


def source(given: Source, item: Revision, language_name: str | None) -> responses.Source:
    """Blocks. Of a zip, `code` is the handler's file."""
    if given.tree is None:
        return responses.Source(code=(given.text() or (None, ""))[1], deps="", files=[])
    tree, language = given.tree, packaging.language(language_name) if language_name else None
    main = tree.paths[0] if len(tree.paths) == 1 else None
    if language:
        main = language.main_file if language.main_file in tree else main
        with suppress(InvalidInput):
            main = language.project(tree).in_archive(language.entry(tree, item.entrypoint).file)
    is_one_file = item.source_type == "code" and set(tree.paths) <= {main, language and language.deps_file}
    return responses.Source(
        code=_text(tree, main) or "",
        deps=_text(tree, language.deps_file if language else None) or "",
        files=[] if is_one_file else _files(tree),
    )


def entrypoint_of(given: Source, record: AppRecord) -> str:
    """Blocks. The handler as its author would name it, found in the code when they named none."""
    if record.current.digest and record.language and given.tree is not None and not record.current.entrypoint:
        with suppress(InvalidInput):
            return packaging.language(record.language).detect_entrypoint(given.tree)
    return _entrypoint(record)


def _entrypoint(record: AppRecord) -> str:
    current = record.current
    return current.entrypoint or "" if current.digest and current.language else current.handler


def _source_type(item: Revision) -> responses.SourceType:
    return "archive" if item.source_type == "archive" else "code"


def _text(tree: Tree, path: str | None) -> str | None:
    if path is None or path not in tree or tree.files[path].size > _MOST_TEXT_BYTES:
        return None
    with suppress(UnicodeDecodeError):
        return tree.read(path).decode()
    return None


def _files(tree: Tree) -> list[responses.SourceFile]:
    room, files = _MOST_TEXT_BYTES, []
    # Shallow ones first, so that a folder of dependencies does not crowd out the function's own.
    for path in sorted(tree.paths, key=lambda path: (path.count("/"), path))[:_MOST_FILES]:
        fits = tree.files[path].size <= min(room, MAX_CODE_BYTES // 4)
        room -= tree.files[path].size if fits else 0
        files.append(responses.SourceFile(path=path, text=as_text(tree.read(path)) if fits else None))
    return files
