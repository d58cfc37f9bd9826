"""Says which driver serves which kind. A kind that is not named here gets ObjectDriver."""

from typing import Any

from pulumi_fission.core import kinds
from pulumi_fission.core.apps.driver import AppDriver
from pulumi_fission.core.drivers.driver import Driver
from pulumi_fission.core.drivers.environments import EnvironmentDriver
from pulumi_fission.core.drivers.functions import FunctionDriver
from pulumi_fission.core.drivers.objects import ObjectDriver
from pulumi_fission.core.drivers.packages import PackageDriver
from pulumi_fission.core.drivers.routes import Routes
from pulumi_fission.core.drivers.triggers import HTTPTriggerDriver, MessageQueueTriggerDriver
from pulumi_fission.core.fission import Fission


def drivers(fission: Fission) -> dict[type[kinds.Resource], Driver[Any]]:
    routes = Routes(fission)
    plain: dict[type[kinds.Resource], Driver[Any]] = {
        kind: ObjectDriver(fission, kind) for kind in kinds.KINDS.values()
    }
    return plain | {
        kinds.Environment: EnvironmentDriver(fission, kinds.Environment),
        kinds.Package: PackageDriver(fission, kinds.Package),
        kinds.Function: FunctionDriver(fission, kinds.Function),
        kinds.HTTPTrigger: HTTPTriggerDriver(fission, routes),
        kinds.MessageQueueTrigger: MessageQueueTriggerDriver(fission, kinds.MessageQueueTrigger),
        kinds.App: AppDriver(fission, routes),
    }
