"""The App resource: code, a Function and its triggers, deployed as one."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, PrivateAttr

from pulumi_fission.core import packaging, specialize
from pulumi_fission.core.changes import Change, compare
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.app_check import Check, RequestPath
from pulumi_fission.core.kinds.code import HasCode, Source, require_file
from pulumi_fission.core.kinds.fields import Derived, Output, Replaces, Secret
from pulumi_fission.core.kinds.function import Runnable
from pulumi_fission.core.kinds.http_trigger import same_methods
from pulumi_fission.core.kinds.route_exposure import (
    ROUTE_FIELDS,
    URL_FIELDS,
    Cors,
    Ingress,
    RouteConfig,
    exposure_warnings,
    route_config_problems,
)
from pulumi_fission.core.kinds.rules import (
    METHODS,
    Cron,
    Hostname,
    Methods,
    Name,
    Timestamp,
    Variables,
    dns_label,
    route_path,
)
from pulumi_fission.core.packaging import Archive, Tree
from pulumi_fission.core.packaging.loadable import require_loadable
from pulumi_fission.core.renamed import renamed_attribute
from pulumi_fission.core.values import UNKNOWN, Problem, Values, is_known

MAX_NAME_LENGTH = 57  # Leaves room for `-route`.


def _language(name: str) -> str:
    try:
        return packaging.language(name).name
    except InvalidInput as error:
        raise ValueError(str(error)) from None


class App(Runnable, HasCode):
    """From code to a URL in one resource: a Package, a Function and its triggers, all or nothing."""

    code_fields = (*HasCode.code_fields, "deps", "include")
    digest_fields = ("language", "entrypoint")
    derived_fields = (*HasCode.derived_fields, "application")
    # Arguments that say how to deploy. The cluster does not store them, so they are never drift and block no import.
    deploy_fields: ClassVar[tuple[str, ...]] = ("smoke_test", "checks", "verify", "keep_revisions")
    _code_warnings: tuple[str, ...] = PrivateAttr(())
    _asks_to_verify: bool = PrivateAttr(False)

    name: Annotated[str, AfterValidator(dns_label(MAX_NAME_LENGTH)), Replaces()] = Field(
        "", description="The Function's name. Defaults to the resource's name."
    )
    language: Annotated[str, AfterValidator(_language)] | None = Field(
        None,
        description="`python`, `nodejs`, `go`, `php`, `ruby` or `perl`. Adds an adapter beside the code, and runs it "
        "in an Environment that the namespace's Apps share.",
    )
    environment: Name | None = Field(
        None, description="An Environment of your own. Without `language`, the code ships with no adapter."
    )
    deps: str | None = Field(
        None, description="With `code`: the text of its `requirements.txt`, `package.json` or such."
    )
    include: dict[str, Annotated[str, Field(min_length=1)]] | None = Field(
        None, description="More to ship: each path in the archive, and its folder or file, from the program's folder."
    )
    entrypoint: str | None = Field(
        None,
        description="The handler, or an application such as `shop.main:app`. With `language` it is found by itself.",
    )
    route: Annotated[str, AfterValidator(lambda path: path and route_path(path))] | None = Field(
        None, description="The path on the router. Defaults to `/<name>`, unless there is a `schedule`. Empty for none."
    )
    match_prefix: bool = Field(
        False, description="Also serve every path beneath `route`. The default for an application."
    )
    methods: Methods = Field(
        ["GET"],
        description="The HTTP methods that `route` accepts; `*` is every one. Defaults to `GET` for a handler, "
        "and to `*` for an application.",
    )
    host: Hostname | None = Field(None, description="Serve the route only for this `Host` header.")
    ingress: Ingress | None = Field(None, description="Have Fission make an Ingress for the route.")
    route_config: RouteConfig | None = Field(None, description="Expose the route through the Gateway API.")
    cors: Cors | None = Field(None, description="Allow calls to the route from other origins.")
    schedule: Cron | None = Field(None, description="Also call the function on this cron schedule.")
    env_vars: Annotated[Variables | None, Secret()] = Field(
        None, repr=False, description="Variables for the handler, kept in a Secret."
    )
    env_secret: Name | None = Field(None, description="An existing Secret whose keys are the handler's variables.")
    expires_at: Timestamp | None = Field(None, description="When the console's reaper deletes the App (RFC 3339).")
    verify: bool = Field(
        True,
        description="Load new code and variables in a pod before they get traffic, and wait until they answer. "
        "Needs a `language`.",
    )
    smoke_test: RequestPath | None = Field(
        None, description="A path to call before and after each switch. Unless it answers below 400, the deploy fails."
    )
    checks: list[Check] | None = Field(
        None, max_length=100, description="Requests that new code must answer correctly before it gets traffic."
    )
    keep_revisions: int = Field(
        3, ge=1, le=50, description="How many revisions are kept with their variables, the serving one included."
    )
    application: Annotated[str | None, Derived()] = Field(
        None, description="The web application that was found in the code. A handler has none."
    )
    url: Annotated[str | None, Output()] = Field(
        None, description="The address that a caller uses: with its host, and TLS if it has that."
    )
    revision: Annotated[str | None, Output()] = Field(
        None, description="The number of the revision that is serving, as in the header `X-App-Revision`."
    )
    package_name: Annotated[str | None, Output()] = Field(None, description="The Package that is serving.")
    environment_name: Annotated[str | None, Output()] = Field(None, description="The Environment that it runs in.")
    adapter_version: Annotated[int | None, Output()] = Field(
        None, description="The version of the adapter beside the code that is serving; 0 if it has none."
    )

    @property
    def reaches_specialize(self) -> bool:
        """Whether a caller of the route, as it is given, can reach a pod's specialize paths."""
        if not (is_known(self.route, self.match_prefix) and self.route):
            return False
        return specialize.is_reachable(self.route, is_prefix=self.match_prefix)

    @property
    def must_block_specialize(self) -> bool:
        """Whether the specialize paths must be blocked, because the language's server would load other code."""
        if not is_known(self.language, self.methods):
            return False
        return self.reaches_specialize and specialize.server_respecializes(self.language, self.methods)

    @property
    def needs_exact_route(self) -> bool:
        """Whether its HTTPTrigger has an exact path in place of the prefix: see `specialize.OPTIONAL_SLASH`."""
        return self.language == "php" and self.must_block_specialize and self.match_prefix

    def complete(self) -> None:
        super().complete()
        if self.route is None:
            default = "" if self.schedule else f"/{self.name}"
            self.route = default if is_known(self.name, self.schedule) else UNKNOWN
        if isinstance(self.ingress, Ingress):
            self.ingress.host = self.ingress.host or self.host or "*"
        if isinstance(self.route_config, RouteConfig) and self.host and self.route_config.hostnames is None:
            self.route_config.hostnames = [self.host]

    def infer(self, given: Collection[str]) -> None:
        """Default `match_prefix` and `methods` for an application, which has routes of its own and needs them all."""
        self._asks_to_verify = "verify" in given and self.verify is True
        if self.application is None or self.language is None:
            return
        for name, value in (("match_prefix", True), ("methods", list(METHODS))):
            if name not in given:
                setattr(self, name, value if is_known(self.application) else UNKNOWN)

    def arguments(self) -> Values:
        explicit = {"match_prefix": self.match_prefix, "methods": self.methods} if self.application else {}
        return super().arguments() | explicit

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if is_known(self.name) and ("." in self.name or len(self.name) > 63):
            # Only an imported App can have such a name. Fission would refuse the parts that are named after it.
            yield Problem("name", "an App's cannot have a dot, or over 63 characters; import it as a Function")
        yield from self.at_most_one("source_dir", "code", "archive")
        yield from self.at_most_one("env_vars", "env_secret")
        if self.language is None and self.environment is None:
            yield Problem("language", "give a language, or an environment")
        if self.executor == "container":
            yield Problem("executor", "must be poolmgr or newdeploy; use a Function to run a container")
        if self.given("deps") and self.deps and (self.code is None or self.language is None):
            yield Problem("deps", "needs code and language; in a folder or zip, add the file itself")
        if self.language is None and self.executor == "poolmgr":
            for name in self.given("env_vars", "env_secret"):
                if getattr(self, name):
                    yield Problem(name, "could not reach the handler without an adapter; give a language too")
        is_a_folder = self.source_dir is not None or self.archive is not None or (self.code and self.language)
        if self.given("include") and self.include and not is_a_folder:
            yield Problem("include", "needs source_dir or archive, or code with a language")
        yield from route_config_problems(self.route_config)
        if self.route == "":
            yield from (Problem(name, "needs a route") for name in self.given(*ROUTE_FIELDS))

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if self._asks_to_verify and self.language is None:
            yield f"{self.title}: verify has no effect without a language. Give one, or a smoke_test."
        yield from (f"{self.title}: {warning}" for warning in self._code_warnings)
        yield from exposure_warnings(self.title, self.host, self.ingress, self.route_config)
        yield from self._specialize_warnings()

    def _specialize_warnings(self) -> Iterator[str]:
        if not (is_known(self.methods) and self.route and self.reaches_specialize):
            return
        if self.language is None and "POST" in self.methods:
            yield self.specialize_warning()
        if self.language in ("php", "perl") and self.match_prefix:
            title = packaging.language(self.language).title
            yield f"{self.title}: Fission's {title} image serves nothing beneath {self.route}. Leave match_prefix out."
        is_open_in_php = self.language == "php" and self.must_block_specialize
        if is_open_in_php and specialize.is_reachable(self.route, is_prefix=False):
            yield specialize.warning(self.title, self.route, "Start the route with a fixed segment.", "PHP")

    def specialize_warning(self, images: str = specialize.IMAGES) -> str:
        """The warning for code that has no adapter to block the specialize paths."""
        first = "Change its code, which adds the adapter that" if self.language else "Give it a language, whose adapter"
        second = "leave match_prefix out" if self.match_prefix else "start the route with a fixed segment"
        return specialize.warning(self.title, self.route or "", f"{first} shuts that path, or {second}.", images)

    def source(self) -> Source | None:
        language = packaging.language(self.language) if self.language else None
        include = {name: Path(path).expanduser() for name, path in (self.include or {}).items()}
        if self.source_dir is not None:
            folder, is_shared = Path(self.source_dir).expanduser(), self.environment is None
            source = Source.of_tree(
                packaging.read_project(folder, include, language, entrypoint=self.entrypoint, has_builder=is_shared)
            )
        elif self.archive is not None:
            source = self._source_from_zip(Path(self.archive).expanduser(), include)
        elif self.code is None:
            return None
        elif language is None:
            return Source.of_bytes(self.code.encode())
        else:
            source = Source.of_tree(packaging.with_included(language.tree_from_code(self.code, self.deps), include))
        if language is None or source.tree is None:
            return source
        bundle = language.bundle(source.tree, self.entrypoint)  # Refuses what could never be packaged.
        if source.digest != self._deployed_digest:
            require_loadable(language, source.tree, self.entrypoint)
        return replace(source, application=bundle.application, warnings=bundle.warnings)

    def derive_from(self, source: Source) -> None:
        super().derive_from(source)
        self.application, self._code_warnings = source.application, source.warnings

    def _source_from_zip(self, path: Path, include: dict[str, Path]) -> Source:
        tree = packaging.with_included(Tree.from_zip(require_file(path)), include)
        return Source(tree.digest, tree, None if include else lambda: Archive.of_file(path))

    def changes_from(self, old: Self, ignore: Collection[str] = ()) -> list[Change]:
        no_route = self.route == "" and not old.route
        unused = ("methods", "match_prefix") if no_route else ("methods",) * same_methods(self.methods, old.methods)
        return super().changes_from(old, {*ignore, *unused, *self.deploy_fields})

    def needs_newer_adapter(self, adapter_version: int) -> bool:
        """Whether this is an application, and an adapter of that version could run only handlers."""
        is_application = bool(self.given("application"))
        return is_application and 0 < adapter_version < packaging.FIRST_APPLICATION_ADAPTER

    needs_specialize_shut = renamed_attribute("must_block_specialize")
    outgrows = renamed_attribute("needs_newer_adapter")

    def repairs_from(self, old: Self, ignore: Collection[str], warn: Callable[[str], None]) -> list[Change]:
        before, after = old.values(), self.values()
        # New checks must be run, and a lower keep_revisions drops revisions. smoke_test and verify need no update.
        names = [name for name in ("checks", "keep_revisions") if name not in ignore]
        changes = [change for name in names for change in compare((name,), before.get(name), after.get(name))]
        if self._must_update_adapter(old, ignore, warn):
            changes.append(Change(("adapter_version",), "update"))
        return changes

    def _must_update_adapter(self, old: Self, ignore: Collection[str], warn: Callable[[str], None]) -> bool:
        """Whether the adapter is too old and can be replaced. Calls `warn` about an unsafe one that cannot."""
        version = 1 if old.adapter_version is None else old.adapter_version  # The first release's state has none.
        is_too_old = self.needs_newer_adapter(version)
        is_unsafe = self.must_block_specialize and version < specialize.FIRST_SAFE_ADAPTER
        if version == 0:  # Imported code stays as it is: an adapter could change its answers.
            if is_unsafe and self.language != "php" and not self.has_new_code(old, ignore):
                warn(self.specialize_warning())
            return False
        if is_unsafe and "adapter_version" in ignore:
            remedy = "An update shuts that path; narrow ignore_changes to let it through."
            warn(specialize.warning(self.title, self.route or "", remedy, specialize.IMAGES))
        return (is_too_old or is_unsafe) and "adapter_version" not in ignore

    def lasting_outputs(self, old: Self) -> tuple[str, ...]:
        return super().lasting_outputs(old) + ("url",) * self.has_same(old, "route", *URL_FIELDS)
