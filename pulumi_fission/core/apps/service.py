"""The entry point to everything that can be done to Apps, for the lifecycle and for the console."""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from pulumi_fission.core import checks, go_console, ownership, packaging
from pulumi_fission.core.apps.context import AppContext
from pulumi_fission.core.apps.creation import Creation
from pulumi_fission.core.apps.environments import SharedEnvironments
from pulumi_fission.core.apps.namespace_rules import ExclusiveNamespaceRules, SharedNamespaceRules
from pulumi_fission.core.apps.parts import AppCode, PartFactory
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.reader import AppReader, app_from_record
from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.apps.removal import Removal
from pulumi_fission.core.apps.sweep import DeleteListener, Sweep, SweepResult
from pulumi_fission.core.apps.update import NumberTaken, Update
from pulumi_fission.core.apps.verification import Verifier
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import at
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.errors import InvalidInput, InvalidSyntax, Stale
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.kinds.route_exposure import URL_FIELDS
from pulumi_fission.core.operation import DEFAULT_TIMEOUT, Operation
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.renamed import renamed_argument
from pulumi_fission.core.values import Values


class Apps(AppReader):
    """Creates, edits, rolls back, clones, deletes and sweeps Apps.

    Arguments are those of the App model. An Operation's owner is a Pulumi URN, or a new `ownership.console_holder()`.
    """

    def __init__(self, fission: Fission, policy: Policy | None = None, routes: Routes | None = None) -> None:
        super().__init__(fission)
        self.policy = policy or Policy()
        rules = (ExclusiveNamespaceRules if self.policy.owns_namespace else SharedNamespaceRules)(fission, self.policy)
        self.routes = routes or rules.routes()
        self._environments = SharedEnvironments(fission, self.policy, rules)
        self.removal = Removal(fission, rules, self._environments)
        parts, verifier = PartFactory(fission, self._environments), Verifier(fission, self.policy)
        self._context = AppContext(fission, self.policy, rules, self.routes, self, parts, self.removal, verifier)
        self._unnamed_since: dict[str, dict[str, float]] = {}
        self._retrying: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def create(self, arguments: Values, op: Operation, *, filename: str | None = None) -> AppRecord:
        """Check the arguments, and create the App. `filename` is the uploaded name of `archive`."""
        app, code = await asyncio.to_thread(_checked, arguments, None, filename)
        app.infer(arguments)
        if "methods" not in arguments:
            app.methods = list(self.policy.application_methods if app.application else self.policy.handler_methods)
        _warn_of_code(app, code, op)
        return await self.make(app, code, op)

    async def make(self, app: App, code: AppCode | None, op: Operation) -> AppRecord:
        """Create an App whose arguments have been checked."""
        if code is None:
            raise InvalidInput("there is no code to deploy. Give source_dir, code or archive.", subject=app.title)
        return await Creation(self._context, app, code, op).run()

    async def edit(
        self,
        record: AppRecord,
        changes: Values,
        op: Operation,
        *,
        expected: str | None = None,
        filename: str | None = None,
    ) -> AppRecord:
        """Change some arguments; None clears one. With `expected`, raises Stale unless that is still its etag."""
        with suppress(NumberTaken):
            return await self._edit(record, changes, op, expected, filename)
        # The last writer wins. Edits that lost a race retry one at a time, or they would keep racing.
        async with self._retrying.setdefault(record.function["metadata"]["uid"], asyncio.Lock()):
            while True:
                latest = await self.get(record.namespace, record.name)
                if latest.owned_by_pulumi != record.owned_by_pulumi:
                    raise Stale(f"{record.title} was adopted by Pulumi in the meantime.")
                try:
                    return await self._edit(latest, changes, op, expected, filename)
                except NumberTaken:
                    if op.remaining <= 0:
                        raise

    async def _edit(
        self, record: AppRecord, changes: Values, op: Operation, expected: str | None, filename: str | None
    ) -> AppRecord:
        old = app_from_record(record)
        changes = dict(changes)
        if "env_vars" in changes:
            changes |= {"env_vars": changes["env_vars"] or {}, "env_secret": None}
        if "annotations" in changes:
            changes["annotations"] = (old.annotations or {}) | changes["annotations"]
        base = old.arguments()
        if record.current.digest is None and changes.keys() & {"env_vars", *App.code_fields}:
            base |= await self._changes_for_adapter(record, "env_vars" in changes)
        app, code = await self._apply_changes(record, changes, base, filename)
        _warn_of_code(app, code, op)
        if code is None and record.current.digest is None and app.language and "env_vars" in changes:
            code = AppCode(await self.source(record), record.current.source_type)
            app.entrypoint = usable_entrypoint(app, code)
        return await self.change(record, old, app, op, expected=expected).run(code)

    async def rollback(
        self, record: AppRecord, number: int, op: Operation, *, expected: str | None = None, tests: Values | None = None
    ) -> AppRecord:
        """`tests` has arguments that the cluster does not hold: `verify`, `smoke_test` and `checks`."""
        revision, app = record.revision(number), App.load(app_from_record(record).values() | (tests or {}))
        return await self.change(record, app, app, op, expected=expected).run(revision=revision)

    async def clone(self, record: AppRecord, changes: Values, op: Operation) -> AppRecord:
        """An independent copy, without the schedule and the expiry. `changes` give its name and route."""
        current = record.current
        code = AppCode(await self.source(record), current.source_type, current.filename)
        left_behind = dict.fromkeys(("route", "schedule", "expires_at", "env_secret", *URL_FIELDS))
        base = app_from_record(record).arguments() | left_behind
        if current.digest is None:
            base |= await self._changes_for_adapter(record, True)
        if base.get("language") or record.secret:
            base["env_vars"] = await self.variables(record) or None
        app = checks.check_or_raise(App, changes, base)
        app.entrypoint = usable_entrypoint(app, code)
        return await self.make(app, code, op)

    async def delete(self, record: AppRecord, op: Operation, *, expected: str | None = None) -> None:
        """Returns once the Function is gone."""

        def is_as_seen(current: AppRecord) -> bool:
            return expected in (None, current.etag) and current.owned_by_pulumi == record.owned_by_pulumi

        await self.removal.delete(record, op, is_as_seen)

    async def sweep(
        self,
        namespace: str,
        grace: float,
        build_timeout: float = DEFAULT_TIMEOUT,
        *,
        on_delete: DeleteListener | None = None,
    ) -> SweepResult:
        """Delete expired Apps, and unfinished work that has not moved for `grace` seconds, or outlived its build."""
        unnamed_since = self._unnamed_since.setdefault(namespace, {})
        sweep = Sweep(
            self.fission,
            self.removal,
            self._environments,
            namespace,
            grace,
            build_timeout,
            unnamed_since,
            on_delete=on_delete,
        )
        return await sweep.run()

    @renamed_argument("mark", "owner")
    def change(
        self,
        record: AppRecord,
        old: App,
        app: App,
        op: Operation,
        *,
        expected: str | None = None,
        owner: str | None = None,
    ) -> Update:
        """Prepare an update from `old` to `app`. `owner` is a new value for the ownership annotation."""
        self._context.rules.require_editable(record)
        owner = owner or ownership.annotation_of(record.function) or ownership.new_annotation(op.owner)
        return Update(self._context, record, old, app, op, owner, expected)

    async def _apply_changes(
        self, record: AppRecord, changes: Values, base: Values, filename: str | None
    ) -> tuple[App, AppCode | None]:
        try:
            return await asyncio.to_thread(_checked, changes, base, filename)
        except InvalidInput as error:
            # New code need not keep its handler where the old code had it.
            keeps_entrypoint = "entrypoint" not in changes and record.language and base.get("entrypoint")
            if isinstance(error, InvalidSyntax) or not keeps_entrypoint:
                raise
        return await asyncio.to_thread(_checked, changes | {"entrypoint": None}, base, filename)

    async def _changes_for_adapter(self, record: AppRecord, has_own_variables: bool) -> Values:
        """What else changes when code that something else deployed gains an adapter."""
        if record.language is None:
            return {}
        values: Values = {}
        environment = await self.fission.cluster.find(apis.ENVIRONMENT, record.namespace, record.current.environment)
        if go_console.is_stock_image(at(environment, "spec.runtime.image") or ""):  # Somebody's own image is kept.
            values["environment"] = None
        if not has_own_variables and record.secret is None:
            values["env_vars"] = go_console.variables(record.function) or None
        return values


def _checked(arguments: Values, base: Values | None, filename: str | None) -> tuple[App, AppCode | None]:
    app = checks.check_or_raise(App, arguments, base)
    code = AppCode.of(app, filename)
    if code is not None:
        app.source_digest, app.application = code.source.digest, code.source.application
    return app, code


def _warn_of_code(app: App, code: AppCode | None, op: Operation) -> None:
    """Give the warnings about the code, which Pulumi would show in its preview."""
    for warning in code.source.warnings if code else ():
        op.tell_author(f"{app.title}: {warning}")


def usable_entrypoint(app: App, code: AppCode) -> str | None:
    """The entrypoint if the code has it, without the folders that the code was in when it was first given."""
    if not app.language or (tree := code.source.tree) is None:
        return app.entrypoint
    language = packaging.language(app.language)
    try:
        entry = language.entry(tree, app.entrypoint)
    except InvalidInput:
        return None
    try:
        language.entry(Tree(tree.files, outer_folders=()), app.entrypoint)
    except InvalidInput:
        return language.spell(entry)
    return app.entrypoint
