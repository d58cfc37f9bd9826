"""Opens the database, and hands it to routes."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI

from console_api.database.service import Database
from console_api.database.settings import DatabaseSettings
from console_api.observability import metrics
from console_api.shared.dependencies import AppScoped

_DATABASE = AppScoped[Database]()
DatabaseDep = Annotated[Database, Depends(_DATABASE)]


@asynccontextmanager
async def start_database(app: FastAPI, settings: DatabaseSettings) -> AsyncIterator[Database]:
    async with aclosing(Database(settings)) as database:
        metrics.DATABASE_UP.set_function(lambda: database.is_up)
        yield _DATABASE.set(app, database)
