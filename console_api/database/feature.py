from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

from fastapi import Depends

from console_api.database import Database, DatabaseSettings
from console_api.database.budget import TokenBudget
from console_api.feature import Feature
from console_api.observability import metrics
from console_api.services import Services, provided

SharedDatabase = Annotated[Database, Depends(provided(Database))]


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    async with aclosing(services.provide(Database(DatabaseSettings()))) as database:
        services.provide(TokenBudget(database))
        metrics.DATABASE_UP.set_function(lambda: database.is_up)
        yield


feature = Feature(lifespan=lifespan)
