"""Builds the console's ASGI app. This is the one place that lists the features and hands each what it needs."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from console_api.api_tokens.dependencies import start_api_tokens
from console_api.api_tokens.routes import router as api_tokens_router
from console_api.assist.dependencies import start_assist
from console_api.assist.routes import router as assist_router
from console_api.audit.dependencies import start_audit
from console_api.audit.routes import router as audit_router
from console_api.auth.dependencies import start_auth
from console_api.auth.middleware import SignInMiddleware
from console_api.auth.routes import account_router
from console_api.auth.routes import router as auth_router
from console_api.auth.session_routes import router as session_router
from console_api.database.dependencies import start_database
from console_api.doctor.service import log_problems
from console_api.functions.dependencies import start_functions
from console_api.functions.routes import router as functions_router
from console_api.gateway.dependencies import start_gateway
from console_api.gateway.middleware import GatewayMiddleware
from console_api.gateway.routes import router as gateway_router
from console_api.grafana.dependencies import start_grafana
from console_api.grafana.routes import router as grafana_router
from console_api.health.routes import router as health_router
from console_api.observability.middleware import ObservabilityMiddleware
from console_api.observability.routes import router as observability_router
from console_api.pages.routes import router as pages_router
from console_api.settings import ConsoleSettings
from console_api.shared.body_limit import BodyLimitMiddleware
from console_api.shared.dependencies import start_shared
from console_api.shared.errors import ALREADY_MADE, ErrorBody, install_error_handlers
from console_api.shared.garbage import COLLECT_EVERY, collect_garbage
from console_api.shared.paths import API_PREFIX
from console_api.shared.security import HostCheckMiddleware, SecurityHeadersMiddleware
from console_api.shared.shutdown import ShutdownMiddleware
from console_api.shared.tasks import background_tasks, run_periodically
from console_api.tenants import current_tenant
from console_api.tenants.dependencies import start_tenants
from console_api.tenants.routes import router as tenants_router
from console_api.triggers.dependencies import start_triggers
from console_api.triggers.routes import router as triggers_router
from console_api.usage.dependencies import start_usage
from console_api.usage.routes import router as usage_router
from pulumi_fission.core.fission import Fission

# Served under /console/api, to signed-in tenants only.
_TENANT_ROUTERS = (
    account_router,
    api_tokens_router,
    usage_router,
    audit_router,
    tenants_router,
    gateway_router,
    functions_router,
    grafana_router,
    triggers_router,
    assist_router,
)
# Served at their own paths, to anybody.
_PUBLIC_ROUTERS = (observability_router, health_router, auth_router, session_router, pages_router)


@asynccontextmanager
async def _start_features(app: FastAPI, settings: ConsoleSettings) -> AsyncIterator[None]:
    """Start the features in this order, and stop them in reverse once the last request has ended."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        fission = await enter(Fission(settings.core_settings()))
        start_shared(app, settings, fission)
        database = await enter(start_database(app, settings))
        usage = await enter(start_usage(settings, database, fission.cluster))
        audit = await enter(start_audit(app, database))
        tenants = await enter(start_tenants(settings, fission))
        sign_in = await enter(start_auth(app, settings, tenants, database))
        start_api_tokens(app, settings, database, audit)
        gateway = await enter(start_gateway(app, settings, fission, usage))
        await enter(start_functions(app, settings, fission, database, gateway, usage, audit))
        await enter(start_grafana(app, settings, database, sign_in))
        start_triggers(app, settings, fission.cluster, audit, gateway.cache.tokens)
        await enter(start_assist(app, settings, database))
        await enter(background_tasks(run_periodically(COLLECT_EVERY, collect_garbage, "Collecting garbage")))
        if settings.startup_checks:
            await enter(background_tasks(log_problems(settings)))
        yield


def create_app(settings: ConsoleSettings) -> ASGIApp:
    """Build the whole console. It connects to nothing until its lifespan starts."""
    app: ASGIApp = GatewayMiddleware(create_api(settings))
    if settings.allowed_hosts:
        app = HostCheckMiddleware(app, settings.allowed_hosts)
    return ObservabilityMiddleware(app, settings.access_log)


def create_api(settings: ConsoleSettings) -> FastAPI:
    """Build the FastAPI app, which serves everything except the gateways. They bypass it for speed."""
    app = FastAPI(
        title="Fission console",
        version=version("pulumi-fission"),
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=partial(_start_features, settings=settings),
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": ErrorBody, "description": "The request failed."}},
    )
    install_error_handlers(app)
    for router in _TENANT_ROUTERS:
        app.include_router(router, prefix=API_PREFIX, dependencies=[Depends(current_tenant)])
    for router in _PUBLIC_ROUTERS:
        app.include_router(router)

    # Innermost first.
    app.add_middleware(BodyLimitMiddleware)
    app.add_middleware(SignInMiddleware)
    app.add_middleware(ShutdownMiddleware)
    app.add_middleware(SecurityHeadersMiddleware)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=["*"],
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["ETag", "Retry-After", "Content-Disposition", "X-Request-ID", ALREADY_MADE],
    )
    return app
