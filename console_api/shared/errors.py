"""Turns every exception into the API's one error body, with the right HTTP status."""

import logging
import math
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from console_api.shared.schemas import name_refusal
from console_api.shared.wording import in_users_words
from pulumi_fission.core import errors as core
from pulumi_fission.core.next_steps import NextStep

ALREADY_MADE = "Already-Made"
"""The response header that marks the answer to a repeated create."""

log = logging.getLogger(__name__)


class Location(BaseModel):
    """A place in one of the function's own files."""

    path: str
    line: int = Field(description="Counted from 1.")
    column: int | None = Field(description="Counted from 1, where the language gives one.")
    message: str | None


class Failure(BaseModel):
    """Why new code was not deployed."""

    summary: str = Field(description="The cause, in one line.")
    log: str = Field(description="The traceback, or what the build printed.")
    locations: list[Location] = Field(description="Where it failed, and then that place's callers or further errors.")
    serving_revision: int | None = Field(description="The revision that still serves. Null for a new function.")


class ErrorBody(BaseModel):
    """The body of every failed request."""

    error: str = Field(description="A stable code, such as `not_found` or `quota_exceeded`.")
    detail: str = Field(description="What went wrong and what to do next, for people.")
    failure: Failure | None = Field(
        default=None, exclude_if=lambda failure: failure is None, description="Only when a deploy's code is at fault."
    )


class ApiError(HTTPException):
    """An error response with its status and code, for failures that have no counterpart among core's errors."""

    def __init__(self, status: int, error: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.error = error
        self.failure: Failure | None = None


class RateLimited(ApiError):
    """A 429 response that says when to try again."""

    def __init__(self, what: str, retry_after: float) -> None:
        seconds = max(1, math.ceil(retry_after))
        detail = f"Too many {what}. Try again in {seconds} s."
        super().__init__(429, "rate_limited", detail, {"Retry-After": str(seconds)})


class AlreadyMade(ApiError):
    """A 409 response to a create whose object exists just as it asks for it."""

    def __init__(self, title: str, next_step: str = "There is nothing more to do.") -> None:
        detail = f"{title} was already made, just as this request asks. {next_step}"
        super().__init__(409, "already_exists", detail, {ALREADY_MADE: "true"})


# The cluster's 401 and 403 are about the console's credentials, not the caller's, so they are a bad gateway.
_CORE_ERRORS: dict[type[BaseException], tuple[int, str]] = {
    core.TooLarge: (413, "too_large"),
    core.InvalidInput: (400, "invalid_input"),
    core.NotFound: (404, "not_found"),
    core.AlreadyExists: (409, "already_exists"),
    core.Stale: (412, "stale"),
    core.Conflict: (409, "conflict"),
    core.QuotaExceeded: (403, "quota_exceeded"),
    core.BuildFailed: (422, "build_failed"),
    core.LoadFailed: (422, "load_failed"),
    core.SmokeTestFailed: (422, "smoke_test_failed"),
    core.Unauthenticated: (502, "cluster_refused"),
    core.Forbidden: (502, "cluster_refused"),
    core.StorageError: (502, "storage_failed"),
    core.Unreachable: (503, "unavailable"),
    core.NotInstalled: (503, "unavailable"),
    core.TimedOut: (504, "timed_out"),
    core.FissionError: (502, "cluster_failed"),
}


# A tenant can neither adopt an object nor edit an Environment.
_WORDING = {
    NextStep.RENAME_OR_ADOPT: "Choose another name.",
    NextStep.RAISE_BUILDER_MEMORY: "Use fewer dependencies, or ask the operator to raise BUILDER_MEMORY_LIMIT.",
    NextStep.RAISE_FETCHER_MEMORY: "Use fewer dependencies, or ask the operator to raise BUILDER_FETCHER_MEMORY_LIMIT.",
}


def error_text(error: core.FissionError) -> str:
    """Word a core error for the console's user. Every response that quotes one gets its text from here."""
    return in_users_words(error).describe(_WORDING)


def as_api_error(error: BaseException) -> ApiError:
    """Decide what the caller is told about an exception. An unexpected one becomes a 500 with no details."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "_")
        return ApiError(error.status_code, code, str(error.detail), error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        return ApiError(400, "invalid_input", describe_invalid(error.errors()))
    if isinstance(error, ClientDisconnect):
        return ApiError(400, "invalid_input", "The request's body ended early. Send it again.")
    if isinstance(error, core.FissionError):
        status, code = next(_CORE_ERRORS[kind] for kind in type(error).__mro__ if kind in _CORE_ERRORS)
        return ApiError(status, code, error_text(error))
    return ApiError(500, "internal", "The console failed. Try again, and tell its operator if it keeps failing.")


def error_response(error: BaseException) -> Response:
    api_error = as_api_error(error)
    # A message may quote input that holds a lone surrogate.
    detail = api_error.detail.encode(errors="replace").decode()
    body = ErrorBody(error=api_error.error, detail=detail, failure=api_error.failure).model_dump_json()
    return Response(body, api_error.status_code, api_error.headers, "application/json")


def drop_tracebacks(error: BaseException) -> None:
    """Free the frames that a handled error, and those that led to it, passed through.

    A frame often holds both the error and the request's body. The collector counts objects and not bytes, so it
    would leave gigabytes in such cycles.
    """
    causes = (error.__cause__, error.__context__)
    error.__traceback__ = error.__cause__ = error.__context__ = None
    for cause in filter(None, causes):
        drop_tracebacks(cause)


def problem_text(problem: Mapping[str, Any]) -> str:
    """Word one of pydantic's findings. A validator's own ValueError is quoted without pydantic's prefix."""
    if problem["type"] == "string_pattern_mismatch":
        return name_refusal(problem["ctx"]["pattern"], str(problem.get("input", ""))) or str(problem["msg"])
    return str(problem["ctx"]["error"] if problem["type"] == "value_error" else problem["msg"])


def describe_invalid(problems: Sequence[Any]) -> str:
    """Join pydantic's findings into one message, without the offending values, which may be secret."""
    sentences = []
    for problem in problems[:5]:
        place = [str(part) for part in problem["loc"]]
        if place[:1] in (["body"], ["query"], ["path"], ["header"]):
            place = place[1:] or place
        message = problem_text(problem)
        if problem["type"] == "json_invalid":
            place, message = ["body"], f"not valid JSON ({problem['ctx']['error']}: character {place[-1]})"
        sentences.append(f"{'.'.join(place)[:200]}: {message}" if place else message)
    return "; ".join(sentences).rstrip(".") + "."


async def _handle(request: Request, error: Exception) -> Response:
    response = error_response(error)
    if response.status_code >= 500 and isinstance(error, core.FissionError):
        log.warning("%s %s: %s", request.method, request.url.path, error)
    drop_tracebacks(error)
    return response


async def _handle_crash(request: Request, error: Exception) -> Response:
    """Answer an unexpected exception. The server logs it afterwards, with its traceback."""
    return error_response(error)


def install_error_handlers(app: FastAPI) -> None:
    for kind in (core.FissionError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _handle)
    app.add_exception_handler(Exception, _handle_crash)
