"""Starts the syntax checker and the assistant, and hands them to routes."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI

from console_api.assist.budget import TokenBudget
from console_api.assist.checker import Checker
from console_api.assist.service import Assistant
from console_api.assist.settings import AssistSettings
from console_api.database import Database
from console_api.shared.dependencies import AppScoped

_CHECKER = AppScoped[Checker]()
_ASSISTANT = AppScoped[Assistant]()
CheckerDep = Annotated[Checker, Depends(_CHECKER)]
AssistantDep = Annotated[Assistant, Depends(_ASSISTANT)]


@asynccontextmanager
async def start_assist(app: FastAPI, settings: AssistSettings, database: Database) -> AsyncIterator[None]:
    _CHECKER.set(app, Checker(settings))
    async with aclosing(_ASSISTANT.set(app, Assistant(settings, TokenBudget(database)))):
        yield
