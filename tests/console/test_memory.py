"""A request's body is freed when the request ends, however it ends."""

import random
import select
import socket
import sys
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
    """One of its own, whose memory no other test has used. With the collector off, a cycle stays for good."""
    command = [sys.executable, "-c", "import gc; gc.enable = gc.disable; import console_api.cli as cli; cli.main()"]
    settings = {"API_RATE_LIMIT": "off", "BODY_TIMEOUT": "5s"}
    with running_console(cluster, tmp_path_factory.mktemp("memory"), command, **settings) as running:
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
        uploads = []
        for _ in range(12):
            uploads.append(callers.enter_context(start_upload(console, f"/fn/{owner.namespace}/sink", 30)))
            for upload in uploads:
                with suppress(ConnectionError):
                    upload.sendall(b"1\r\nx\r\n")  # So that none counts as stalled.
        assert tenant_limit / 2 < resident(console) - before < tenant_limit + ALLOWED_GROWTH
        assert not select.select(uploads[:4], [], [], 0)[0]
        assert {upload.recv(12) for upload in uploads[4:]} == {b"HTTP/1.1 429"}
        for pieces in ([b"x"] * 3, [bytes(300_000)] * 3):
            assert console.http.post(f"/fn/{owner.namespace}/sink", content=iter(pieces)).status_code == 200
    eventually(lambda: resident(console) - before < tenant_limit / 4, timeout=10)


def test_stalled_uploads_get_408_and_give_their_room_back(console, owner):
    signed_in = f"X-Test-Sub: {owner.sub}\r\n"
    form = f"{signed_in}Content-Type: multipart/form-data; boundary=b\r\n"
    zip_begins = b'--b\r\nContent-Disposition: form-data; name="archive"; filename="a.zip"\r\n\r\n'
    address = console.http.base_url.host, console.http.base_url.port
    with ExitStack() as callers:
        stalled = [callers.enter_context(start_upload(console, f"/fn/{owner.namespace}/sink", 2))]
        for path, headers, sent in [
            (f"/fn/{owner.namespace}/sink", "", b""),
            (f"/fn/{owner.namespace}/sink", "", b"passed on as it comes"),
            ("/console/api/functions/sink/clone", signed_in, b""),
            *[("/console/api/functions", form, zip_begins + bytes(32 * MIB))] * 4,
        ]:
            stalled.append(callers.enter_context(socket.create_connection(address, timeout=60)))
            head = f"POST {path} HTTP/1.1\r\nHost: console\r\nContent-Length: {len(sent) + 9}\r\n{headers}\r\n"
            stalled[-1].sendall(head.encode() + sent)
        for caller in stalled:
            answer = caller.makefile("rb").read()
            assert answer.startswith(b"HTTP/1.1 408") and b"body stopped for 5 s" in answer, answer
    not_a_zip = owner.post("/functions", data={"name": "next"}, files={"archive": bytes(8 * MIB)})
    assert "is not a zip" in not_a_zip.text
    assert "Calling a function failed" not in console.log


def test_a_large_held_body_reaches_the_function_whole(console, owner):
    pieces = [random.Random(seed).randbytes(700_001) for seed in range(5)]
    token = {"X-Gateway-Token": ok(owner.post("/gateway-token"))["token"]}
    for gateway in ("/fn", "/fission-function"):
        reply = console.http.post(f"{gateway}/{owner.namespace}/sink", content=iter(pieces), headers=token)
        assert reply.text == str(zlib.crc32(b"".join(pieces)))
