"""Sends the assistant's answer as server-sent events, or as one JSON document."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from console_api.assist.schemas import Answer
from console_api.assist.service import AnswerEnd
from console_api.shared.errors import ApiError

EVENT_STREAM = "text/event-stream"


def _event(**fields: object) -> str:
    return f"data: {json.dumps(fields)}\n\n"


class _Events(StreamingResponse):
    def __init__(self, answer: AsyncGenerator[str | AnswerEnd], left_out: Sequence[str]) -> None:
        self._answer = answer
        self._notes = {"left_out": list(left_out)} if left_out else {}
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # the second keeps nginx from buffering
        super().__init__(self._events(), media_type=EVENT_STREAM, headers=headers)

    async def _events(self) -> AsyncIterator[str]:
        try:
            async for fragment in self._answer:
                if isinstance(fragment, AnswerEnd):
                    yield _event(done=True, truncated=fragment.truncated, tokens=fragment.tokens, **self._notes)
                else:
                    yield _event(delta=fragment)
        except ApiError as error:
            yield _event(error=error.error, detail=error.detail)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # When the caller goes away, this stops the model and settles the budget.
        async with aclosing(self._answer):
            await super().__call__(scope, receive, send)


async def respond(
    answer: AsyncGenerator[str | AnswerEnd], *, stream: bool | None, accept: str, left_out: Sequence[str] = ()
) -> Response:
    if stream is None:
        stream = EVENT_STREAM in accept or "application/json" not in accept
    await anext(answer)  # until the model accepts, a failure can still be an HTTP status
    if stream:
        return _Events(answer, left_out)
    *fragments, done = [fragment async for fragment in answer]
    assert isinstance(done, AnswerEnd)
    # Joins a surrogate pair that the API sent in two chunks.
    text = "".join(map(str, fragments)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    whole = Answer(answer=text, truncated=done.truncated, tokens=done.tokens, left_out=list(left_out))
    return Response(whole.model_dump_json(), media_type="application/json")
