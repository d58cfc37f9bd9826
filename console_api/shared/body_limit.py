"""Limits the size of request bodies, and how long they may take to arrive."""

import asyncio
import re

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from console_api.shared.errors import ApiError, error_response
from console_api.shared.json_values import TOO_MANY_VALUES, ValueCounter
from console_api.shared.limits import TenantLimiter
from console_api.shared.paths import API_PREFIX

MIB = 1024 * 1024
MAX_CODE_BYTES = MIB
MAX_ARCHIVE_BYTES = 32 * MIB
# JSON may spell one byte of code as six.
_MAX_JSON_BYTES = 8 * MIB
# A change of files may hold a whole zip's worth of bytes, in Base64.
_MAX_FILES_BYTES = 48 * MIB
_MAX_FORM_BYTES = MAX_ARCHIVE_BYTES + MIB
_MAX_ANONYMOUS_BYTES = 64 * 1024
SMALL_BODY_BYTES = 64 * 1024
"""A body up to this size is never refused for lack of room, so that uploads cannot stop ordinary requests."""
UPLOAD_SECONDS = 300
BODY_STALLED = "console.body_stalled"
"""The key in a request's scope under which the server puts the seconds that it waited in vain for more of the body."""
_PASSED_TO_A_FUNCTION = re.compile(rf"{API_PREFIX}/functions/[^/]+/invoke")
_CHANGES_FILES = re.compile(rf"{API_PREFIX}/functions/[^/]+/files")


def body_too_large(limit: int) -> ApiError:
    size = f"{limit // MIB} MiB" if limit % MIB == 0 else f"{limit} bytes"
    return ApiError(413, "too_large", f"The request's body is over the limit of {size}. Send less.")


def body_too_slow() -> ApiError:
    return ApiError(408, "timed_out", f"The request's body took over {UPLOAD_SECONDS} s. Send less.")


def body_stalled(scope: Scope) -> ApiError:
    return ApiError(408, "timed_out", f"The request's body stopped for {scope[BODY_STALLED]:g} s. Send it again.")


class BodyLimitMiddleware:
    """Refuses an API request's body as soon as it is too large, too slow or of too many JSON values.

    It also limits the bytes that one tenant's open requests hold, and marks a body as JSON unless it is a form upload
    or is passed to a function.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._held = TenantLimiter("uploads at once", per_tenant=4 * _MAX_FORM_BYTES, total=12 * _MAX_FORM_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = MutableHeaders(scope=scope)
        is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
        is_opaque = _PASSED_TO_A_FUNCTION.fullmatch(scope["path"])
        values = None if is_form or is_opaque else ValueCounter()
        if values:
            # `curl -d` calls its body a form. The type need not guard against another site's form: a session needs
            # the header X-Session-Key beside its cookie, and a form cannot send that.
            headers["content-type"] = "application/json"
        tenant = scope.get("state", {}).get("tenant")
        if tenant is None:
            limit = stated_limit = _MAX_ANONYMOUS_BYTES
        elif is_form and not is_opaque:
            limit, stated_limit = _MAX_FORM_BYTES, MAX_ARCHIVE_BYTES
        else:
            limit = stated_limit = _MAX_FILES_BYTES if _CHANGES_FILES.fullmatch(scope["path"]) else _MAX_JSON_BYTES
        if int(headers.get("content-length", "0")) > limit:
            return await error_response(body_too_large(stated_limit))(scope, receive, send)
        received = held = 0
        deadline: float | None = None

        async def receive_within_limit() -> Message:
            nonlocal received, held, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise body_too_slow() from None
            if BODY_STALLED in scope:
                raise body_stalled(scope)
            # An upload that trickles must release its bytes. After the body, a route may stream for ever.
            now = asyncio.get_running_loop().time()
            deadline = (deadline or now + UPLOAD_SECONDS) if message.get("more_body") else None
            received += len(message.get("body", b""))
            if received > limit:
                raise body_too_large(stated_limit)
            if values:
                values.add(message.get("body", b""))
                if values.is_over_limit:
                    raise ApiError(400, "invalid_input", f"The request's body {TOO_MANY_VALUES}.")
            if tenant and received > SMALL_BODY_BYTES:
                self._held.take(tenant.namespace, received - held)
                held = received
            return message

        try:
            return await self._app(scope, receive_within_limit, send)
        finally:
            if tenant:
                self._held.release(tenant.namespace, held)
