"""Puts the console together from its features."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from console_api import health, pages
from console_api.assist.feature import feature as assist
from console_api.audit.feature import feature as audit
from console_api.auth.feature import feature as auth
from console_api.auth.middleware import RequireSignIn
from console_api.bodies import BodyLimit
from console_api.database.feature import feature as database
from console_api.errors import ErrorBody, install_error_handlers
from console_api.feature import API_PREFIX, Feature
from console_api.functions.feature import feature as functions
from console_api.gateway.feature import feature as gateways
from console_api.gateway.proxy import GatewayPaths
from console_api.grafana.feature import feature as grafana
from console_api.headers import HostGuard, SecurityHeaders
from console_api.observability.feature import feature as observability
from console_api.services import Services
from console_api.settings import ConsoleSettings
from console_api.tenants import current_tenant
from console_api.tenants.feature import feature as tenants
from console_api.triggers.feature import feature as triggers
from console_api.usage.feature import feature as usage
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings

# A feature's lifespan may use what those before it provide.
FEATURES: tuple[Feature, ...] = (
    observability,
    database,
    usage,
    audit,
    health.feature,
    tenants,
    auth,
    gateways,
    functions,
    grafana,
    triggers,
    assist,
    Feature(root=pages.router),
)


def core_settings(settings: ConsoleSettings) -> Settings:
    return Settings(
        kubeconfig=settings.kubeconfig,
        system_namespace=settings.fission_system_namespace,
        router_url=settings.fission_router_url,
        router_internal_url=settings.fission_router_internal_url,
        storage_url=settings.fission_storagesvc_url,
        router_token_path=str(settings.sa_token_path) if settings.fission_router_auth == "token-file" else None,
    )


def create_app(settings: ConsoleSettings) -> ASGIApp:
    """The console. It touches nothing until its lifespan starts."""
    app: ASGIApp = GatewayPaths(create_api(settings))
    if settings.allowed_hosts:
        app = HostGuard(app, settings.allowed_hosts)
    for feature in reversed(FEATURES):
        if feature.middleware:
            app = feature.middleware(app)
    return app


def create_api(settings: ConsoleSettings) -> FastAPI:
    """All but the gateways, whose calls cannot afford to pass through the framework."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            fission = await stack.enter_async_context(Fission(core_settings(settings)))
            app.state.services = services = Services(settings, fission)
            for feature in FEATURES:
                if feature.lifespan:
                    await stack.enter_async_context(feature.lifespan(services))
            yield

    app = FastAPI(
        title="Fission console",
        version=version("pulumi-fission"),
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": ErrorBody, "description": "The request failed."}},
    )
    install_error_handlers(app)
    for feature in FEATURES:
        if feature.api:
            app.include_router(feature.api, prefix=API_PREFIX, dependencies=[Depends(current_tenant)])
    for feature in FEATURES:
        if feature.root:
            app.include_router(feature.root)

    # Innermost first.
    app.add_middleware(BodyLimit)
    app.add_middleware(RequireSignIn)
    app.add_middleware(SecurityHeaders)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=["*"],
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["ETag", "Retry-After", "Content-Disposition", "X-Request-ID"],
    )
    return app
