"""What all features share, and how a route reaches it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Request

from console_api.settings import ConsoleSettings
from pulumi_fission.core.fission import Fission

T = TypeVar("T")


@dataclass
class Services:
    """The settings, the cluster, and whatever the features' lifespans have provided, looked up by its class."""

    settings: ConsoleSettings
    fission: Fission
    readiness_checks: dict[str, Callable[[], bool]] = field(default_factory=dict)
    _provided: dict[type[Any], object] = field(default_factory=dict)

    def provide(self, service: T) -> T:
        self._provided[type(service)] = service
        return service

    def get(self, kind: type[T]) -> T:
        return cast(T, self._provided[kind])


async def _services(request: Request) -> Services:
    return cast(Services, request.app.state.services)


SharedServices = Annotated[Services, Depends(_services)]


def provided(kind: type[T]) -> Callable[[Request], Awaitable[T]]:
    """The dependency for a provided service: `Annotated[UsageStore, Depends(provided(UsageStore))]`."""

    async def lookup(request: Request) -> T:
        return (await _services(request)).get(kind)

    return lookup
