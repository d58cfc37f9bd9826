"""Builds the API token service, and hands it to routes."""

from typing import Annotated

from fastapi import Depends, FastAPI

from console_api.api_tokens.service import ApiTokenService
from console_api.api_tokens.settings import ApiTokenSettings
from console_api.audit.service import AuditLog
from console_api.database import Database
from console_api.shared.dependencies import AppScoped

_API_TOKENS = AppScoped[ApiTokenService]()
ApiTokensDep = Annotated[ApiTokenService, Depends(_API_TOKENS)]


def start_api_tokens(app: FastAPI, settings: ApiTokenSettings, database: Database, audit: AuditLog) -> None:
    _API_TOKENS.set(app, ApiTokenService(settings, database, audit))
