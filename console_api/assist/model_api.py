"""A client for OpenAI-compatible chat completions."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import httpx

from console_api.assist.prompts import Message
from console_api.assist.settings import AssistSettings
from console_api.shared.errors import ApiError, RateLimited

_CONNECT_TIMEOUT = 10
_MAX_EVENT = 4 * 2**20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chunk:
    """One fragment of a streamed completion."""

    text: str = ""
    reasoning: str = ""
    """The model's reasoning, which is paid for and not shown."""
    finish_reason: str | None = None
    total_tokens: int | None = None


def _model_failure(cause: str) -> ApiError:
    # The API's own words are never passed on: they can quote the key, or name the operator's account.
    log.warning("The language model's API %s", cause)
    return ApiError(502, "assistant_failed", f"The language model {cause}. Try again, or tell the console's operator.")


class ModelApi:
    """Streams a completion from the configured API, and turns its failures into ApiErrors."""

    def __init__(self, settings: AssistSettings, key: str) -> None:
        self._settings = settings
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(settings.assistant_timeout.total_seconds(), connect=_CONNECT_TIMEOUT),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def complete(self, messages: list[Message], max_tokens: int) -> AsyncGenerator[Chunk]:
        """Stream a completion. The first chunk is empty, and comes once the API has accepted the request."""
        seconds = self._settings.assistant_timeout.total_seconds()
        deadline = asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(deadline):
                response = await self._send(messages, max_tokens)
            async with aclosing(response), aclosing(_chunks(response)) as chunks:
                chunk: Chunk | None = Chunk()
                while chunk is not None:
                    yield chunk
                    async with asyncio.timeout_at(deadline):
                        chunk = await anext(chunks, None)
        except (TimeoutError, httpx.TimeoutException):
            detail = f"The language model did not finish within {seconds:g} s. Try again, or ask for less."
            raise ApiError(504, "timed_out", detail) from None
        except httpx.HTTPError as error:
            raise _model_failure(f"could not be reached, or broke off ({type(error).__name__})") from None

    async def _send(self, messages: list[Message], max_tokens: int) -> httpx.Response:
        url = f"{self._settings.assistant_base_url}/chat/completions"
        body: dict[str, Any] = {"model": self._settings.assistant_model, "messages": messages, "stream": True}
        body |= {"max_tokens": max_tokens, "stream_options": {"include_usage": True}}
        while True:
            response = await self._http.send(self._http.build_request("POST", url, json=body), stream=True)
            if response.is_success:
                return response
            async with aclosing(response):
                error_body = await anext(response.aiter_bytes(4096), b"")
            # OpenAI's newer models know the limit by another name, and some servers know no stream options.
            fixable = response.status_code in (400, 422)
            if fixable and b"max_completion_tokens" in error_body and "max_tokens" in body:
                body["max_completion_tokens"] = body.pop("max_tokens")
            elif fixable and b"stream_options" in error_body and "stream_options" in body:
                del body["stream_options"]
            else:
                raise _to_api_error(response, error_body)


def _to_api_error(response: httpx.Response, error_body: bytes) -> ApiError:
    status = response.status_code
    if status == 429:
        wait = response.headers.get("retry-after", "")
        return RateLimited("requests to the language model", int(wait) if wait.isdecimal() and len(wait) < 6 else 30)
    if status == 413 or (status == 400 and b"context" in error_body and b"length" in error_body):
        return ApiError(413, "too_large", "The question is too long for the language model. Send less code or history.")
    causes = {401: "refused the console's key", 403: "refused the console's key", 402: "has no credit left"}
    return _model_failure(f"{causes.get(status, 'refused the request')} (HTTP {status})")


async def _chunks(response: httpx.Response) -> AsyncGenerator[Chunk]:
    is_stream = "json" not in response.headers.get("content-type", "")
    pending, finished = b"", False
    data: list[bytes] = []
    # Not `aiter_lines`: it also splits at U+2028, which JSON may hold as it is.
    async for received in response.aiter_bytes():
        pending += received
        if len(pending) + sum(map(len, data)) > _MAX_EVENT:
            raise _model_failure("sent too much at once")
        if not is_stream:
            continue
        *lines, pending = pending.split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].strip())
            elif data and not line.strip():
                event, data = b"\n".join(data).strip(), []
                if event == b"[DONE]":
                    return
                if event:
                    chunk = _parse(event)
                    finished = finished or chunk.finish_reason is not None
                    yield chunk
    if not is_stream:
        yield _parse(pending)
    elif not finished and b"[DONE]" not in b"".join([*data, pending]):
        raise _model_failure("broke off")


def _parse(event: bytes) -> Chunk:
    try:
        document = json.loads(event)
        choice = (document.get("choices") or [{}])[0]
        if document.get("error") or choice.get("finish_reason") == "error":
            raise _model_failure("failed while answering")
        message = choice.get("delta") or choice.get("message") or {}
        text, total = message.get("content") or "", (document.get("usage") or {}).get("total_tokens")
        reasoning = str(message.get("reasoning") or message.get("reasoning_content") or "")
        if isinstance(text, str):
            return Chunk(
                text, reasoning, choice.get("finish_reason"), total if isinstance(total, int) and total > 0 else None
            )
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        pass
    raise _model_failure("sent something that is not a chat completion")
