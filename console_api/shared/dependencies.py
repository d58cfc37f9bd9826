"""How a route receives a long-lived object, and the FastAPI dependencies that belong to no feature."""

from typing import Annotated, Generic, TypeVar
from weakref import WeakKeyDictionary

from fastapi import Depends, FastAPI, Request
from starlette.applications import Starlette

from console_api.shared.settings import CommonSettings
from pulumi_fission.core.fission import Fission

T = TypeVar("T")


class AppScoped(Generic[T]):
    """A FastAPI dependency on one object that lives as long as the app.

    A feature's `start_*` function sets it, and routes receive it as `Annotated[T, Depends(holder)]`.
    """

    def __init__(self) -> None:
        self._values: WeakKeyDictionary[Starlette, T] = WeakKeyDictionary()

    def set(self, app: Starlette, value: T) -> T:
        self._values[app] = value
        return value

    def get(self, app: Starlette) -> T:
        """Return the object to a middleware, which cannot have dependencies."""
        return self._values[app]

    async def __call__(self, request: Request) -> T:
        return self._values[request.app]


_FISSION = AppScoped[Fission]()
_SETTINGS = AppScoped[CommonSettings]()


def start_shared(app: FastAPI, settings: CommonSettings, fission: Fission) -> None:
    _SETTINGS.set(app, settings)
    _FISSION.set(app, fission)


async def console_url(request: Request) -> str:
    """The address at which the request's sender reaches the console."""
    return _SETTINGS.get(request.app).console_url or str(request.base_url).rstrip("/")


FissionDep = Annotated[Fission, Depends(_FISSION)]
ConsoleUrl = Annotated[str, Depends(console_url)]
