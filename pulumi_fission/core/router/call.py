"""One request to the router. Every call through the console's gateways is one, so it is kept cheap."""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from types import TracebackType

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from multidict import CIMultiDict
from yarl import URL

from pulumi_fission.core.errors import FissionError, TimedOut, TooLarge, Unreachable
from pulumi_fission.core.router.access import Listener, RouterCredentials
from pulumi_fission.core.router.requests import Headers, forwardable, method_name

Body = bytes | memoryview | AsyncIterable[bytes]
_BUFFERED = (bytes, memoryview)

MAX_BODY = 64 << 20  # The router's own limit on a signed request.
_MAX_HEADER = 64 << 10
_MAX_WRITE = 256 << 10
_NEVER_ADDED: CIMultiDict[None] = CIMultiDict(
    dict.fromkeys(("Accept", "Accept-Encoding", "Content-Type", "User-Agent"))
)


def new_session() -> aiohttp.ClientSession:
    """A session that passes requests and replies on as they are."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=_NEVER_ADDED,
        request_class=_Request,
        max_line_size=_MAX_HEADER,
        max_field_size=_MAX_HEADER,
    )


@dataclass(slots=True, repr=False)
class Call:
    """A context manager that sends a request and gives its response.

    It turns aiohttp's errors into core's, also those that arise while the block reads the response.
    """

    _choose: Callable[[], Awaitable[Listener]]
    _subject: str
    _method: str
    _target: str
    _headers: Headers | None
    _body: Body
    _timeout: aiohttp.ClientTimeout
    _body_length: int | None = None
    _listener: Listener = field(init=False)
    _response: aiohttp.ClientResponse = field(init=False)

    async def __aenter__(self) -> aiohttp.ClientResponse:
        method, sent, body = method_name(self._method), forwardable(self._headers), self._body
        listener = self._listener = await self._choose()
        try:
            url = URL(await listener.address.url() + self._target, encoded=True)
            may_repeat = True
            while True:
                credentials = await listener.current_credentials()
                # A signature covers the body, and several of Fission's runtimes cannot read one of unknown length.
                if not isinstance(body, _BUFFERED) and (credentials.signer or not self._body_length):
                    body = await read_all(body, MAX_BODY, f"{self._subject}: the request")
                data: Body | _ChunkedBody | None
                if isinstance(body, _BUFFERED):
                    added = credentials.headers(method, self._target, body)
                    data = _ChunkedBody(body) if len(body) > _MAX_WRITE else body or None
                else:
                    added = credentials.headers(method, self._target, b"") | {"Content-Length": str(self._body_length)}
                    data = body
                headers = sent
                if added:
                    headers = sent.copy()
                    headers.update(added)
                self._response = await listener.http().request(
                    method, url, headers=headers, data=data, timeout=self._timeout, allow_redirects=False
                )
                if self._response.status != 401 or not may_repeat or not await self._must_repeat(credentials, body):
                    return self._response
                may_repeat = False
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._explained(error) from None

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._response.__aexit__(kind, error, traceback)
        if error is not None and isinstance(error, aiohttp.ClientError | TimeoutError):
            raise self._explained(error) from None

    async def _must_repeat(self, credentials: RouterCredentials, body: Body) -> bool:
        """After a 401: whether it was the router's, and the body can be sent again. If so the response is closed."""
        async with AsyncExitStack() as closing:
            await closing.enter_async_context(self._response)
            if await self._listener.was_refused(credentials) and isinstance(body, _BUFFERED):
                return True
            closing.pop_all()
        return False

    def _explained(self, error: BaseException) -> FissionError:
        subject = self._subject
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return Unreachable("Fission's router takes no connection. Check that it is running.", subject=subject)
        if isinstance(error, TimeoutError):
            seconds = self._timeout.total or self._timeout.sock_read
            return TimedOut(f"{subject} gave no answer in {seconds:g} s. See its logs, or raise its timeout.")
        return Unreachable(f"{subject}, through Fission's router: {self._listener.address.explain(error)}")


class _Request(aiohttp.ClientRequest):
    """A request that adds no header of aiohttp's own. The base class would work that out anew for each one."""

    def update_auto_headers(self, skip_auto_headers: Iterable[str] | None) -> None:
        self._skip_auto_headers = _NEVER_ADDED


class _ChunkedBody(aiohttp.Payload):
    """A large body, written in pieces so that aiohttp keeps no copy of it. Unlike a stream, it can be sent again."""

    _autoclose = True

    def __init__(self, body: bytes | memoryview) -> None:
        super().__init__(body)
        self._size = len(body)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return str(self._value, encoding, errors)

    async def write(self, writer: AbstractStreamWriter) -> None:
        for start in range(0, len(self._value), _MAX_WRITE):
            await writer.write(bytes(self._value[start : start + _MAX_WRITE]))


async def read_all(chunks: AsyncIterable[bytes], limit: int, subject: str) -> bytes:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > limit:
            raise TooLarge(f"{subject} is larger than the limit of {limit:,} bytes.")
    return bytes(content)
