"""A request's body is freed when the request ends, however it ends."""

import random
import socket
import zlib
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.console.harness import retire, running_console
from tests.console.samples import create, ok
from tests.support import eventually

MIB = 2**20
CHUNK = b"%x\r\n%b\r\n" % (MIB, b"x" * MIB)
LAST_CHUNK = b"0\r\n\r\n"
# Each test sends over 200 MiB.
ALLOWED_GROWTH = 80 * MIB
DIGEST = "import flask, zlib\ndef main():\n    return str(zlib.crc32(flask.request.get_data()))\n"


@pytest.fixture(scope="module")
def console(cluster, tmp_path_factory):
    """One of its own, whose memory no other test has used."""
    with running_console(cluster, tmp_path_factory.mktemp("memory"), API_RATE_LIMIT="off") as running:
        yield running


@pytest.fixture(scope="module")
def owner(console, cluster):
    with console.user() as user:
        url = create(user, "sink", DIGEST, methods=["POST"])["url"]
        eventually(lambda: console.http.post(url).is_success)
        yield user
        retire(cluster, user.namespace)


def start_upload(console, path, mebibytes, headers=""):
    caller = socket.create_connection((console.http.base_url.host, console.http.base_url.port), timeout=60)
    with suppress(ConnectionError):
        caller.sendall(f"POST {path} HTTP/1.1\r\nHost: console\r\nTransfer-Encoding: chunked\r\n{headers}\r\n".encode())
        for _ in range(mebibytes):
            caller.sendall(CHUNK)
    return caller


def resident(console):
    return psutil.Process(console.process.pid).memory_info().rss


@pytest.mark.parametrize(
    ("path", "mebibytes", "status"),
    [
        ("/fn/{namespace}/sink", 30, None),
        ("/fn/{namespace}/sink", 33, 413),
        ("/fission-function/{namespace}/sink/specialize", 30, 400),
        ("/console/api/functions/sink/clone", 7, None),
        ("/console/api/functions/sink/clone", 7, 400),
        ("/console/api/functions/sink/clone", 9, 413),
    ],
    ids=["gateway-dropped", "gateway-too-large", "gateway-refused", "api-dropped", "api-invalid", "api-too-large"],
)
def test_failed_uploads_leave_nothing_behind(console, owner, path, mebibytes, status):
    headers = f"X-Test-Sub: {owner.sub}\r\nX-Gateway-Token: {ok(owner.post('/gateway-token'))['token']}\r\n"
    before = resident(console)
    for _ in range(210 // mebibytes + 1):
        with start_upload(console, path.format(namespace=owner.namespace), mebibytes, headers) as caller:
            if status:
                caller.sendall(LAST_CHUNK)
                assert caller.recv(12) == b"HTTP/1.1 %d" % status
    eventually(lambda: resident(console) - before < ALLOWED_GROWTH, timeout=10)


def test_uploads_at_once_take_only_their_share_and_give_it_back(console, owner):
    before, tenant_limit = resident(console), 4 * 32 * MIB
    with ExitStack() as callers:
        for _ in range(12):
            callers.enter_context(start_upload(console, f"/fn/{owner.namespace}/sink", 30))
        assert tenant_limit / 2 < resident(console) - before < tenant_limit + ALLOWED_GROWTH
    eventually(lambda: resident(console) - before < tenant_limit / 4, timeout=10)


def test_a_large_held_body_reaches_the_function_whole(console, owner):
    pieces = [random.Random(seed).randbytes(700_001) for seed in range(5)]
    token = {"X-Gateway-Token": ok(owner.post("/gateway-token"))["token"]}
    for gateway in ("/fn", "/fission-function"):
        reply = console.http.post(f"{gateway}/{owner.namespace}/sink", content=iter(pieces), headers=token)
        assert reply.text == str(zlib.crc32(b"".join(pieces)))
