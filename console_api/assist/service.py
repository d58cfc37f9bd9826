"""The assistant, which answers questions with a language model."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass

from console_api.assist.budget import Reservation, TokenBudget
from console_api.assist.model_api import ModelApi
from console_api.assist.prompts import Message
from console_api.assist.schemas import AssistantStatus
from console_api.assist.settings import AssistSettings
from console_api.shared.errors import ApiError
from pulumi_fission.core.errors import FissionError, TooLarge

_BYTES_PER_TOKEN = 3
_DAY = 86400

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AnswerEnd:
    """The last item of an answer's stream."""

    truncated: bool
    tokens: int


def _estimate(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


class Assistant:
    """Streams the language model's answers, and charges their tokens to the tenant's daily budget."""

    def __init__(self, settings: AssistSettings, budget: TokenBudget) -> None:
        self._settings = settings
        self._budget = budget
        key = settings.assistant_api_key
        self._api = ModelApi(settings, key.get_secret_value()) if key else None
        self._settling: set[asyncio.Task[None]] = set()

    async def aclose(self) -> None:
        await asyncio.gather(*self._settling)
        if self._api:
            await self._api.aclose()

    def require_configured(self) -> ModelApi:
        if self._api is None:
            detail = "The assistant is not configured. The console's operator turns it on with ASSISTANT_API_KEY."
            raise ApiError(409, "not_configured", detail)
        return self._api

    async def status(self, namespace: str) -> AssistantStatus:
        spent = None
        with suppress(FissionError):
            spent = await self._budget.spent(namespace) if self._api else 0
        return AssistantStatus(
            configured=self._api is not None,
            model=self._settings.assistant_model if self._api else None,
            daily_tokens=self._settings.assistant_daily_tokens,
            spent_tokens=spent,
        )

    async def answer(self, namespace: str, messages: list[Message]) -> AsyncGenerator[str | AnswerEnd]:
        """Yield fragments of text, then an AnswerEnd.

        The first is empty, and comes once the API has accepted the request.
        """
        api = self.require_configured()
        question = sum(_estimate(message["content"]) for message in messages)
        # With a small budget, a reservation for the longest answer would leave no room for a second question.
        longest = min(self._settings.assistant_max_answer_tokens, max(self._settings.assistant_daily_tokens // 4, 1))
        reservation = await self._reserve(namespace, question + longest)
        fragments: list[str] = []
        reported, truncated, has_text = None, False, False
        try:
            async with aclosing(api.complete(messages, longest)) as chunks:
                async for chunk in chunks:
                    fragments.append(chunk.text + chunk.reasoning)
                    reported = chunk.total_tokens or reported
                    truncated = truncated or chunk.finish_reason == "length"
                    has_text = has_text or bool(chunk.text.strip())
                    if chunk.text or len(fragments) == 1:
                        yield chunk.text
        finally:
            # A request that the API never accepted is free. One that the caller abandons is not.
            used = reported or (question + _estimate("".join(fragments)) if fragments else 0)
            settling = asyncio.create_task(self._settle(reservation, used))
            self._settling.add(settling)
            settling.add_done_callback(self._settling.discard)
            await asyncio.shield(settling)
        if not has_text:
            why = "used up its answer's length before it wrote anything" if truncated else "gave an empty answer"
            raise ApiError(502, "empty_answer", f"The model {why}. Ask again, or ask for less at once.")
        yield AnswerEnd(truncated, used)

    async def _reserve(self, namespace: str, tokens: int) -> Reservation:
        limit = self._settings.assistant_daily_tokens
        if tokens > limit > 0:
            raise TooLarge(
                f"The question and its answer need about {tokens:,} tokens, and a whole day's budget is {limit:,}. "
                "Send less code or history."
            )
        if reservation := await self._budget.reserve(namespace, tokens, limit):
            return reservation
        detail = f"Today's budget of {limit:,} tokens has no room for this question. It starts again at midnight UTC."
        raise ApiError(429, "budget_exceeded", detail, {"Retry-After": str(math.ceil(_DAY - time.time() % _DAY))})

    async def _settle(self, reservation: Reservation, used: int) -> None:
        try:
            await self._budget.settle(reservation, used)
        except FissionError as error:
            log.warning("%s keeps its reservation of %d tokens: %s", reservation.namespace, reservation.tokens, error)
