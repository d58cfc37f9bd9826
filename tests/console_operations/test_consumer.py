"""The consumer against moto's SQS server, with a recording server where the gateway would be."""

import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import botocore.session
import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from console_api.triggers.consumer import Consumer
from console_api.triggers.settings import ConsumerSettings
from console_api.triggers.sqs_region import region_in
from tests.console_operations.sqs import ACCESS_KEY, SECRET_KEY
from tests.support import eventually

pytestmark = pytest.mark.slow


class Gateway:
    """Stands in for the console's gateway, which the consumer calls."""

    def __init__(self):
        self.calls = []
        self.answer = lambda request: 200

    @Request.application
    def __call__(self, request):
        self.calls.append((request.get_data(as_text=True), request.headers))
        return Response(status=self.answer(request), headers={"Location": "/elsewhere"})


@pytest.fixture
def gateway():
    gateway = Gateway()
    server = make_server("127.0.0.1", 0, gateway, threaded=True)
    gateway.url = f"http://127.0.0.1:{server.server_port}/fission-function/ns/hello"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield gateway
    server.shutdown()


@pytest.fixture
def settings(sqs, gateway, tmp_path):
    (tmp_path / "token").write_text("first\n")
    return {
        "sqs_endpoint": sqs.url,
        "sqs_access_key": ACCESS_KEY,
        "sqs_secret_key": SECRET_KEY,
        "sqs_wait": "1s",
        "function_url": gateway.url,
        "gateway_token_file": tmp_path / "token",
        "ready_file": tmp_path / "ready",
    }


@contextmanager
def consuming(**settings):
    stopping = threading.Event()
    thread = threading.Thread(target=Consumer(ConsumerSettings(**settings), stopping).run)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def test_a_message_is_deleted_only_after_a_2xx(sqs, gateway, settings):
    queue = sqs.new_queue()
    ids = {body: queue.send(body) for body in ("500", "302", '{"größe": 1}')}

    def fail_once(request):
        first_time = request.headers["X-SQS-Receive-Count"] == "1"
        return int(request.data) if first_time and request.data.isdigit() else 204

    gateway.answer = fail_once
    with consuming(**settings, sqs_queue=queue.url):
        eventually(lambda: queue.size() == 0)
    seen = [(body, h["X-SQS-Message-Id"], h["X-SQS-Receive-Count"], h["Content-Type"]) for body, h in gateway.calls]
    assert sorted(seen) == [
        *((body, ids[body], attempt, "text/plain; charset=utf-8") for body in ("302", "500") for attempt in "12"),
        ('{"größe": 1}', ids['{"größe": 1}'], "1", "application/json"),
    ]


def test_a_slow_function_keeps_its_message_hidden(sqs, gateway, settings):
    queue = sqs.new_queue()
    queue.send("slow")
    gateway.answer = lambda request: time.sleep(4.5) or 200
    with consuming(**settings, sqs_queue=queue.name, sqs_visibility="3s", sqs_concurrency=2):
        eventually(lambda: queue.size() == 0)
    assert len(gateway.calls) == 1


def test_it_backs_off_from_a_missing_queue_and_follows_a_new_token(sqs, gateway, settings, caplog):
    gateway.answer = lambda request: 200 if request.headers["Authorization"] == "Bearer second" else 401
    with consuming(**settings, sqs_queue="made-later"):
        eventually(lambda: "made-later cannot be used" in caplog.text)
        assert not settings["ready_file"].exists()
        queue = sqs.new_queue("made-later")
        queue.send("hello")
        eventually(lambda: gateway.calls)
        settings["gateway_token_file"].write_text("second")
        eventually(lambda: queue.size() == 0)
    assert settings["ready_file"].exists()
    assert caplog.text.count("cannot be used") < 6


def test_sigterm_lets_the_call_in_hand_finish_and_takes_no_more(sqs, gateway, settings):
    queue, may_answer = sqs.new_queue(), threading.Event()
    queue.send("one")
    queue.send("two")
    gateway.answer = lambda request: may_answer.wait(60) and 200
    env = os.environ | {name.upper(): str(value) for name, value in settings.items()} | {"SQS_QUEUE": queue.name}
    command = [sys.executable, "-m", "console_api", "sqs-consumer"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: gateway.calls, timeout=120)
            process.terminate()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            may_answer.set()
            log = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, len(gateway.calls), queue.size()) == (0, 1, 1)
    assert "Delivered" in log and SECRET_KEY not in log and "first" not in log


@pytest.mark.parametrize(
    ("address", "region"),
    [
        ("https://sqs.eu-west-1.amazonaws.com/123456789012/jobs", "eu-west-1"),
        ("https://vpce-0a1b.sqs.us-gov-east-1.vpce.amazonaws.com", "us-gov-east-1"),
        ("https://sqs.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("https://eu-west-1.queue.amazonaws.com/123456789012/jobs", "eu-west-1"),
        ("https://cn-northwest-1.queue.amazonaws.com.cn/123456789012/jobs", "cn-northwest-1"),
        ("https://queue.amazonaws.com/123456789012/eu-west-1", "us-east-1"),
        ("jobs https://vpce-0a1b-x9-eu-west-2a.sqs.eu-west-2.vpce.amazonaws.com:443", "eu-west-2"),
        ("https://SQS.XX-NEW-9.AMAZONAWS.COM./1/jobs", "xx-new-9"),
        ("http://sqs.eu-west-1.amazonaws.com.example.org/1/jobs", "us-east-1"),
        ("jobs-for-us-2 http://elasticmq:9324", "us-east-1"),
    ],
)
def test_the_region_comes_from_amazons_addresses(address, region):
    assert region_in(address) == region


def test_the_region_comes_from_every_address_that_botocore_knows():
    known = {}
    for partition in botocore.session.get_session().get_data("endpoints")["partitions"]:
        sqs = partition["services"]["sqs"]
        for name, own in sqs["endpoints"].items():
            region = own.get("credentialScope", {}).get("region", name)
            for source in (partition["defaults"], sqs.get("defaults", {}), own):
                for form in (source, *source.get("variants", [])):
                    values = {
                        "service": "sqs",
                        "region": region,
                        "dnsSuffix": form.get("dnsSuffix", partition["dnsSuffix"]),
                    }
                    known |= {
                        form[key].format(**values): region for key in ("hostname", "sslCommonName") if key in form
                    }
    assert len(known) > 150
    assert {host: region_in(f"https://{host}/1/jobs") for host in known} == known
