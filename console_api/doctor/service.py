"""Lists the checks, and runs them. A check changes nothing, and returns a status and its sentences."""

import asyncio
import logging
from functools import partial

from console_api.doctor.database import check_database
from console_api.doctor.exposure import check_exposure
from console_api.doctor.fission_checks import FissionChecks
from console_api.doctor.issuer import check_issuer
from console_api.doctor.rights import RightsChecks
from console_api.doctor.settings import check_settings
from console_api.settings import ConsoleSettings
from console_api.shared.tasks import log_failure
from console_api.tenants.pruner import check_pruner
from pulumi_fission.core.diagnosis import Check, CheckResult, run_check
from pulumi_fission.core.fission import Fission

CHECK_SECONDS = 30.0

log = logging.getLogger(__name__)


async def examine(settings: ConsoleSettings, timeout: float = CHECK_SECONDS) -> list[CheckResult]:
    """Run every check, each within `timeout` seconds."""

    async def run(checks: dict[str, Check]) -> list[CheckResult]:
        return await asyncio.gather(*(run_check(name, check, timeout) for name, check in checks.items()))

    async def run_in_cluster(fission: Fission) -> list[CheckResult]:
        checks, rights = FissionChecks(fission, settings), RightsChecks(fission, settings)
        results: list[CheckResult] = []
        for name, check in (("access", checks.access), ("crds", checks.crds)):
            results += await run({name: check})
            if results[-1].status == "failed":
                return results  # Every later check would fail for the same reason.
        return results + await run(
            {
                "fission": checks.release,
                "permissions": rights.own,
                "roles": rights.tenant_roles,
                "tenancy": rights.tenancy,
                "replicas": checks.replicas,
                "router": checks.router,
                "storage": checks.storage,
                "pruner": partial(check_pruner, fission),
                "exposure": partial(check_exposure, fission),
            }
        )

    outside = {"settings": check_settings, "issuer": check_issuer, "database": check_database}
    # Clients of its own, so that the server keeps nothing that was learnt while things were still starting.
    async with Fission(settings.core_settings()) as fission:
        first, rest = await asyncio.gather(
            run({name: partial(check, settings) for name, check in outside.items()}), run_in_cluster(fission)
        )
    return first + rest


async def log_problems(settings: ConsoleSettings) -> None:
    """Log each result that is not `ok`. Nothing that happens here stops the server."""
    with log_failure("Checking the installation"):
        results = await examine(settings)
        problems = [result for result in results if result.status != "ok"]
        for check, status, detail in problems:
            level = logging.ERROR if status == "failed" else logging.WARNING
            log.log(level, "%s", detail, extra={"fields": {"check": check, "status": status}})
        log.info("Checked the installation: %d of %d checks are ok.", len(results) - len(problems), len(results))
