"""Updates an App. New code and variables are tested first, and then one write to the Function switches to them."""

import copy
from dataclasses import replace

from pulumi_fission.core import go_console, ownership
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.candidate import Candidate, CandidateBuilder
from pulumi_fission.core.apps.context import AppContext
from pulumi_fission.core.apps.parts import AppCode, set_common_metadata
from pulumi_fission.core.apps.record import AppRecord, Revision
from pulumi_fission.core.apps.time_limit import LimitSecret, has_time_limit, limit_for, mount_limit
from pulumi_fission.core.apps.transaction import STEP_SECONDS, Step, Transaction
from pulumi_fission.core.apps.trigger_changes import TriggerChanges
from pulumi_fission.core.apps.verification import Switch
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at, undo_write
from pulumi_fission.core.drivers.functions import has_deployment
from pulumi_fission.core.errors import Conflict, Forbidden, NotFound, Stale
from pulumi_fission.core.kinds import App
from pulumi_fission.core.kinds.route_exposure import ROUTE_FIELDS
from pulumi_fission.core.metadata import annotate, annotations_of, labels_of
from pulumi_fission.core.operation import Operation

# The parts of a Function's spec that decide whether its code can start.
_POD_PATHS = (
    *("package.packageref.name", "package.functionName", "environment.name", "secrets", "envFrom"),
    "InvokeStrategy.ExecutionStrategy.ExecutorType",
)


class NumberTaken(Stale):
    """Another writer has added a revision, so the new Package has the wrong number in it."""


class TimeoutChanged(NumberTaken):
    """Another writer has changed the timeout or the code, so the adapter would end calls after the wrong time."""


class Update(Transaction):
    """One update or rollback of an App, as a Transaction."""

    _candidate: Candidate
    _after: AppRecord

    def __init__(
        self,
        context: AppContext,
        record: AppRecord,
        old: App,
        app: App,
        op: Operation,
        owner: str,
        expected: str | None,
    ) -> None:
        """`owner` is the Function's afterwards, and `expected` the etag that it must still have."""
        super().__init__(app, op, context.policy)
        self._context, self._cluster = context, context.fission.cluster
        self._before, self._record, self._old, self._owner, self._expected = record, record, old, owner, expected
        self._triggers = TriggerChanges(context, self, record, old, owner)
        self._moment = stored.now()
        self._code: AppCode | None = None
        self._earlier: Revision | None = None
        self._limit_secret: LimitSecret | None = None
        self._written: Json | None = None
        self._old_pods: set[str] | None = None
        self._resumes = self._needs_test = self._had_trial = self._was_switched_back = self._is_back = False

    async def run(
        self, code: AppCode | None = None, revision: Revision | None = None, *, resumes: bool = False
    ) -> AppRecord:
        """Deploy `code`, go back to `revision`, or keep the code unless the arguments call for a new Package.

        With `resumes`, an earlier run was cut short, so what the Function has now may never have been tested.
        """
        self._code, self._earlier, self._resumes = code, revision, resumes
        await self.apply()
        return self._after

    async def prepare(self) -> None:
        app, context, function = self.app, self._context, self._record.function
        self._require_unchanged(function)
        await self._triggers.claim_route()
        candidates = CandidateBuilder(context, self, self._record, self._old, self._owner)
        self._candidate = await (
            candidates.for_revision(self._earlier) if self._earlier else candidates.for_arguments(self._code)
        )
        await self._prepare_time_limit(candidates)
        await self.exit_stack.enter_async_context(context.rules.heartbeat(self._candidate.package))
        changed = self._changed(function)
        has_new_pods = self._resumes or _starts_other_pods(function, changed)
        verifies = has_new_pods and await context.verifier.can_verify(app, AppRecord(changed).current, self.op)
        if verifies:
            self._require_rollout(changed)
        self._needs_test = verifies or bool(has_new_pods and app.smoke_test)
        self._needs_test |= bool(app.checks and (has_new_pods or app.checks != self._old.checks))
        if self._needs_test:
            self.on_undo(context.removal.step_to_delete_trials(app, self.op.owner))
            self._had_trial = await context.verifier.test_in_trial(app, changed, self.op)
        if verifies:
            self._old_pods = await context.verifier.before_switch(function, changed, self.op)

    async def _prepare_time_limit(self, candidates: CandidateBuilder) -> None:
        function, candidate = self._record.function, self._candidate
        seconds = _limit_to_mount(self._with_change(function))
        if seconds is None or self._secret_with(seconds, function):
            return
        try:
            self._limit_secret = await candidates.new_limit_secret(seconds)
        except Forbidden:  # An App with no variables needs no right to Secrets, so the number goes in a new Package.
            if self._earlier or candidate.is_new or seconds != limit_for(self.app.full_spec()):
                raise
            self._candidate = await candidates.packaged_anew(self._code, candidate.secret, candidate.package)

    async def commit(self) -> None:
        def change(function: Json) -> None:
            if self._is_our_write(function):
                return  # The write went through, and its reply was lost.
            self._require_unchanged(function)
            self._before = replace(self._record, function=copy.deepcopy(function))
            function.update(self._changed(function))

        app, record = self.app, self._record
        self.on_undo(Step(f"switch Function {app.name} back", self._switch_back))
        function = await self._cluster.mutate(apis.FUNCTION, app.namespace, app.name, change, current=record.function)
        self._written = function
        self._after = AppRecord(function, *await self._triggers.write(), record.image_language)

    async def confirm(self) -> None:
        app, context, after = self.app, self._context, self._after
        if after.route and after.route != self._record.route and context.policy.waits:
            await context.routes.wait_until_admitted(after.route, self.op)
            await context.verifier.wait_for_route(app, after, self.op)
        if _starts_other_pods(self._before.function, after.function):
            await context.verifier.wait_for_switch(app, Switch(self._before, after, self._old_pods), self.op)
        elif self._resumes or _rolls_out_limit(self._before.function, after.function):
            # Its pods may well be the right ones already.
            await context.verifier.wait_for_switch(app, Switch(self._before, after), self.op)
        await context.verifier.test_live(
            app, after.function, self.op, with_checks=not self._had_trial and self._needs_test
        )

    def clean_up_steps(self) -> list[Step]:
        removal = self._context.removal
        return [
            *self._triggers.clean_up_steps(self._after),
            removal.step_to_delete_trials(self.app, self.op.owner),
            Step("drop the revisions that make room for it", self._drop_revisions),
            Step("remove old code and variables", lambda: removal.delete_unused_parts(self._after, self._before)),
        ]

    async def _drop_revisions(self) -> None:
        """Not in the commit: a sweep would delete their Packages, and an undo needs the one that was serving."""
        storage, dropped = self._candidate.storage, list[Revision]()
        if storage is None or not storage.dropped_packages:
            return

        def drop(function: Json) -> None:
            now = AppRecord(function)  # Someone may have rolled back to one of them by now.
            going = set(storage.dropped_packages) - {now.current.package}
            dropped[:] = [item for item in now.revisions if item.package in going]
            stored.set_revisions(function, [item for item in now.revisions if item not in dropped])

        written = self._after.function
        function = await self._cluster.mutate(apis.FUNCTION, self.app.namespace, self.app.name, drop, current=written)
        self._after = replace(self._after, function=function)
        storage.after_drop(dropped)

    async def what_is_serving(self) -> str:
        live = await self._cluster.find(apis.FUNCTION, self.app.namespace, self.app.name)
        if live is None or (now := AppRecord(live)).phase == "deleting":
            return "The App has been deleted, so nothing is serving."
        number = now.current.number
        if self._has_our_change(live):
            return f"The change could not be undone: revision {number} is serving, with the change."
        if _starts_other_pods(self._before.function, live):
            return f"Revision {number} is serving, as someone else has changed the App in the meantime."
        if self._resumes and not (self._record.route or self._record.schedule):
            return f"Revision {number} is still deployed, and no trigger leads to it."
        if not self._was_switched_back:
            return f"Revision {number} is still serving."
        if not self._is_back:
            return f"The Function is back at revision {number}, but the new code may still answer."
        return f"The Function was switched back, and revision {number} is serving again."

    def unfinished_state(self) -> App | None:
        """The state after a failed undo. It sets old and new fields alike, since the next run reads only those."""
        old, app = self._old, self.app
        either = {name: getattr(old, name) or getattr(app, name) for name in ROUTE_FIELDS}
        for name in ("labels", "annotations"):
            either[name] = (getattr(app, name) or {}) | (getattr(old, name) or {}) or None
        return self._context.rules.unfinished(old.model_copy(update=either | {"owner": self._owner}))

    def _changed(self, live: Json) -> Json:
        """The Function as the commit writes it."""
        function = self._with_change(live)
        seconds = _limit_to_mount(function)
        secret = None if seconds is None else self._secret_with(seconds, live)
        if seconds is not None and secret is None:
            raise TimeoutChanged(f"{self.app.title} was changed by someone else in the meantime. Try again.")
        mount_limit(function, secret)
        return function

    def _secret_with(self, seconds: int, live: Json) -> LimitSecret | None:
        known = (self._limit_secret, LimitSecret.of(live))
        return next((secret for secret in known if secret and secret.seconds == seconds), None)

    def _with_change(self, live: Json) -> Json:
        app, candidate, current, function = self.app, self._candidate, AppRecord(live), copy.deepcopy(live)
        # Another writer's new variables stay, unless this update has its own.
        secret = candidate.secret if candidate.secret != self._record.secret else current.secret
        revision = candidate.revision or current.current
        if not candidate.is_new and revision.number not in (item.number for item in current.revisions):
            raise NotFound(f"revision {revision.number} has just been dropped. Choose another.", subject=app.title)
        if candidate.is_new and revision.number <= max(item.number for item in current.revisions):
            raise NumberTaken(f"{app.title} got a new revision from someone else in the meantime. Try again.")
        app.amend(function, self._old)
        set_common_metadata(function, app, self._old, self._moment)
        annotate(function, ownership.OWNER, self._owner)
        if candidate.revision and candidate.package:
            stored.point_at_revision(function, revision, candidate.package["metadata"]["resourceVersion"])
        self._write_revisions(function, current, revision, secret)
        if secret or current.secret:
            # Code that something else deployed has no language of its own on record.
            language = revision.language if revision.digest else app.language
            stored.mount_variables(function, secret, language is not None)
        if app.env_vars is not None:
            go_console.drop_variables(function)
        return function

    def _write_revisions(self, function: Json, current: AppRecord, revision: Revision, secret: str | None) -> None:
        known, kept = current.revisions, self._context.policy.kept_revisions or self.app.keep_revisions
        if self._context.rules.revisions_have_variables:
            known, revision = current.revisions_with_secrets, revision.with_secret(secret)
        # The one that was serving is kept before any other, so that there is always a step back.
        by_need = sorted(known, key=lambda item: (item.number != current.current.number, -item.number))
        history = [revision, *(item for item in by_need if item.number != revision.number)][:kept]
        if self._candidate.revision or stored.REVISIONS in current.annotations:
            stored.set_revisions(function, sorted(history, key=lambda item: -item.number))

    def _require_unchanged(self, function: Json) -> None:
        current = AppRecord(function)
        if current.phase == "deleting" or function["metadata"]["uid"] != self._record.function["metadata"]["uid"]:
            raise NotFound(f"{current.title} was deleted in the meantime.")
        was_adopted = (
            ownership.holder_of(function) != ownership.holder_of(self._record.function) and current.owned_by_pulumi
        )
        if was_adopted or self._expected not in (None, current.etag):
            raise Stale(f"{current.title} was changed by someone else in the meantime. Look at it again.")

    def _require_rollout(self, changed: Json) -> None:
        """Refuse new labels on a Function with a Deployment, whose selector is made of them and cannot change."""
        live = self._record.function
        has_new_labels = labels_of(live) != labels_of(changed)
        if has_deployment(live) and has_deployment(changed) and has_new_labels:
            raise Conflict(
                "with other labels Fission could not update its Deployment, and the old code would "
                "go on answering. Keep the labels, or give the App another name.",
                subject=self.app.title,
            )

    def _is_our_write(self, function: Json) -> bool:
        return annotations_of(function).get(stored.UPDATED_AT) == self._moment

    def _has_our_change(self, live: Json) -> bool:
        """Whether the Function has this update, even if someone has since changed another field."""
        if self._is_our_write(live):
            return True
        if self._written is None or not _starts_other_pods(self._before.function, self._written):
            return False
        return not _starts_other_pods(self._written, live)

    async def _switch_back(self) -> None:
        app, context, before = self.app, self._context, self._before.function

        def change_back(function: Json) -> None:
            if self._has_our_change(function):
                undo_write(function, self._changed(before), before)

        live = await self._cluster.get(apis.FUNCTION, app.namespace, app.name)
        if not self._has_our_change(live):
            return
        restored = await self._cluster.mutate(apis.FUNCTION, app.namespace, app.name, change_back, current=live)
        self._was_switched_back = True
        if _starts_other_pods(live, restored):
            undoing = Operation(self.op.owner, STEP_SECONDS - 10)
            await context.verifier.wait_for_switch(app, Switch(AppRecord(live), AppRecord(restored)), undoing)
        self._is_back = True


def _limit_to_mount(function: Json) -> int | None:
    """The seconds that the adapter must be told in a Secret, or None if it needs none."""
    revision, seconds = AppRecord(function).current, limit_for(function["spec"])
    is_needed = has_time_limit(revision.language, revision.adapter_version) and seconds != revision.time_limit
    return seconds if is_needed else None


def _rolls_out_limit(before: Json, after: Json) -> bool:
    """Whether pods with the old time limit go on answering for a while. A pool's pods do not."""
    return has_deployment(after) and LimitSecret.of(before) != LimitSecret.of(after)


def _starts_other_pods(before: Json, after: Json) -> bool:
    """Whether the code may fail to start. A new time limit cannot cause that, so it needs no trial."""
    before, after = copy.deepcopy(before), copy.deepcopy(after)
    for function in (before, after):
        mount_limit(function, None)
    paths = (*_POD_PATHS, "resources") if has_deployment(after) else _POD_PATHS
    return any((at(before["spec"], path) or None) != (at(after["spec"], path) or None) for path in paths)
