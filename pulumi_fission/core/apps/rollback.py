"""Rolls an App back on behalf of its owner, for `pulumi-fission rollback`."""

from pulumi_fission.core import ownership, specialize
from pulumi_fission.core.apps.parts import route_with_variables
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.apps.reader import app_from_record
from pulumi_fission.core.apps.record import AppRecord, Revision
from pulumi_fission.core.apps.service import Apps
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.errors import Conflict, Forbidden, InvalidInput, NotFound
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.values import Values


def require_revisions(record: AppRecord) -> None:
    if not record.has_revisions:
        raise InvalidInput(
            f"Function {record.namespace}/{record.name} was not deployed as an App, so it keeps no revisions."
        )


def revision_before(record: AppRecord) -> Revision:
    """The newest revision that is older than the one that serves."""
    earlier = [item for item in record.revisions if item.number < record.current.number]
    if not earlier:
        later = ", ".join(str(item.number) for item in record.revisions if item != record.current)
        others = f"Name one of its later ones: {later}." if later else "It has no other."
        raise NotFound(f"{record.title} keeps no revision before {record.current.number}, which is serving. {others}")
    return max(earlier, key=lambda item: item.number)


def holder_for(record: AppRecord) -> str:
    """The holder to act as. It is the App's own, which then removes a trial that a killed rollback leaves."""
    holder = ownership.holder_of(record.function)
    if holder is None:
        raise Conflict(f"{record.title} has lost the mark of its owner. Deploy it again, which puts that back.")
    return holder if record.owned_by_pulumi else ownership.console_holder()


async def roll_back(fission: Fission, record: AppRecord, revision: Revision, op: Operation, tests: Values) -> AppRecord:
    """Switch the App to `revision`. Every revision is kept, and so is the ownership annotation.

    `tests` has the App's `verify`, `smoke_test` and `checks`.
    """
    if record.owned_by_pulumi:
        await _require_compatible(fission, record, revision, op)
    policy = Policy(len(record.revisions), owns_namespace=not record.owned_by_pulumi, deletes_leftovers=False)
    return await Apps(fission, policy).rollback(record, revision.number, op, expected=record.etag, tests=tests)


async def _require_compatible(fission: Fission, record: AppRecord, revision: Revision, op: Operation) -> None:
    """Refuse a revision that is unsafe or incomplete with the App's present triggers, which do not change."""
    app, named = app_from_record(record), f"{record.title}: revision {revision.number}"
    app.language = revision.language or app.language
    was_safe = record.current.adapter_version >= specialize.FIRST_SAFE_ADAPTER
    if app.must_block_specialize and was_safe and revision.adapter_version < specialize.FIRST_SAFE_ADAPTER:
        error = Conflict(f"{named} would let any caller of {app.route} load other code into its pods.")
        raise error.suggest(NextStep.DEPLOY_OLD_CODE)
    if revision.secret:
        try:
            await fission.cluster.get(apis.SECRET, record.namespace, revision.secret)
        except NotFound:
            raise NotFound(f"{named} needs Secret {revision.secret}, which is gone. Choose another.") from None
        except Forbidden:
            pass  # The trial shows it.
    elif record.secret:
        op.warn(f"{named} has no variables on record, so it runs without those of revision {record.current.number}.")
    if record.current.route and route_with_variables(app) != revision.route:
        op.warn(f"{named} was packaged for another route, so it may not get the variables of {app.route}.")
