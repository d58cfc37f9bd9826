"""Passes an SQS queue's messages to one function. It runs in the tenant's namespace, with the tenant's keys alone."""

from __future__ import annotations

import contextlib
import json
import logging
import random
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import boto3
import httpx
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from console_api.triggers.consumer_health import ConsumerHealth, delivery_cause, queue_cause
from console_api.triggers.settings import ConsumerSettings
from console_api.triggers.sqs_region import region_in
from pulumi_fission.core.scrubbing import scrub

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_sqs.type_defs import MessageTypeDef

log = logging.getLogger(__name__)

_SQS_ERRORS = (BotoCoreError, ClientError)
_LONGEST_PAUSE_S = 60
_LONGEST_RETRY_DELAY_S = 300
# The gateway ends a call at the function's own timeout. SQS hides a message for 12 hours at most.
_CALL_TIMEOUT = httpx.Timeout(12 * 3600, connect=10)
# These say nothing about the message, so taking more would only use up their attempts.
_DELIVERY_FAILURES = frozenset({401, 403, 404, 429, 502, 503})


class Consumer:
    """Polls the queue in a few threads, calls the function with each message, and deletes the message after a 2xx."""

    def __init__(self, settings: ConsumerSettings, stopping: threading.Event) -> None:
        self._settings = settings
        self._stopping = stopping
        self._health = ConsumerHealth(settings.ready_file)
        self._visibility_s = max(round(settings.sqs_visibility.total_seconds()), 1)
        self._wait_s = min(max(round(settings.sqs_wait.total_seconds()), 1), 20)
        self._queue_url = settings.sqs_queue if "://" in settings.sqs_queue else ""
        self._sqs: SQSClient = boto3.client(
            "sqs",
            endpoint_url=settings.sqs_endpoint or _origin(self._queue_url),
            region_name=settings.sqs_region or region_in(f"{settings.sqs_queue} {settings.sqs_endpoint}"),
            aws_access_key_id=settings.sqs_access_key.get_secret_value(),
            aws_secret_access_key=settings.sqs_secret_key.get_secret_value(),
            config=Config(
                connect_timeout=5,
                read_timeout=self._wait_s + 10,
                retries={"mode": "standard", "total_max_attempts": 2},
                max_pool_connections=2 * settings.sqs_concurrency,
            ),
        )

    def run(self) -> None:
        """Consume messages until `stopping` is set and those in progress are finished."""
        with httpx.Client(timeout=_CALL_TIMEOUT, trust_env=False) as http:
            workers = [threading.Thread(target=self._work, args=(http,)) for _ in range(self._settings.sqs_concurrency)]
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()

    def _work(self, http: httpx.Client) -> None:
        # One message at a time: none waits, hidden, behind a slow one, and a FIFO queue's groups keep their order.
        failures = 0
        while not self._stopping.is_set():
            try:
                message = self._receive()
                failures = 0 if message is None or self._handle(http, message) else failures + 1
            except Exception as error:
                trace = None if isinstance(error, _SQS_ERRORS) else error
                cause, queue = self._queue_cause(error), self._settings.sqs_queue
                fields = self._health.failed("receive", cause)
                log.error("The queue %s cannot be used. %s", queue, cause, exc_info=trace, extra={"fields": fields})
                failures += 1
            if failures:
                self._stopping.wait(min(2 ** min(failures - 1, 10), _LONGEST_PAUSE_S) * random.uniform(0.5, 1))

    def _receive(self) -> MessageTypeDef | None:
        if not self._queue_url:
            self._queue_url = self._sqs.get_queue_url(QueueName=self._settings.sqs_queue)["QueueUrl"]
        reply = self._sqs.receive_message(
            QueueUrl=self._queue_url,
            MaxNumberOfMessages=1,
            WaitTimeSeconds=self._wait_s,
            VisibilityTimeout=self._visibility_s,
            # The older name, which SQS's look-alikes understand too.
            AttributeNames=["All"],
        )
        self._health.succeeded("receive")
        return next(iter(reply.get("Messages", ())), None)

    def _handle(self, http: httpx.Client, message: MessageTypeDef) -> bool:
        """Deliver one message. Returns False if the next would fare no better, so that the caller backs off."""
        if self._stopping.is_set():
            self._set_visibility(message, 0)
            return True
        attempt = int(message.get("Attributes", {}).get("ApproximateReceiveCount", 1))
        fields: dict[str, object] = {"message_id": message["MessageId"], "attempt": attempt}
        status = None
        try:
            with self._renewing_visibility(message):
                fields["status"] = status = self._call(http, message, attempt)
            cause = delivery_cause(status)
        except (httpx.HTTPError, OSError) as error:
            fields["cause"] = f"{type(error).__name__}: {error}"
            cause = "The function could not be reached."
        if status and 200 <= status < 300:
            self._health.succeeded("deliver")
            return self._delete(message, fields)
        delay_s = min(2 ** min(attempt, 10), _LONGEST_RETRY_DELAY_S)
        fields |= self._health.failed("deliver", cause)
        log.warning("%s The message comes back in %d s.", cause, delay_s, extra={"fields": fields})
        self._set_visibility(message, delay_s)
        return status is not None and status not in _DELIVERY_FAILURES

    def _delete(self, message: MessageTypeDef, fields: dict[str, object]) -> bool:
        try:
            self._sqs.delete_message(QueueUrl=self._queue_url, ReceiptHandle=message["ReceiptHandle"])
        except _SQS_ERRORS as error:
            cause = f"Messages cannot be deleted, so the function gets them again. {self._queue_cause(error)}"
            log.error("%s", cause, extra={"fields": fields | self._health.failed("delete", cause)})
            return False
        self._health.succeeded("delete")
        log.info("Delivered a message.", extra={"fields": fields})
        return True

    def _call(self, http: httpx.Client, message: MessageTypeDef, attempt: int) -> int:
        body = message.get("Body", "")
        headers = {
            "Authorization": f"Bearer {self._settings.gateway_token_file.read_text().strip()}",
            "Content-Type": "application/json" if _is_json(body) else "text/plain; charset=utf-8",
            "X-SQS-Message-Id": message["MessageId"],
            "X-SQS-Receive-Count": str(attempt),
        }
        with http.stream("POST", self._settings.function_url, content=body.encode(), headers=headers) as response:
            for _ in response.iter_raw():  # The function has not succeeded until its answer has ended.
                pass
            return response.status_code

    @contextlib.contextmanager
    def _renewing_visibility(self, message: MessageTypeDef) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(self._visibility_s / 3):
                self._set_visibility(message, self._visibility_s)

        renewer = threading.Thread(target=renew)
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()

    def _set_visibility(self, message: MessageTypeDef, seconds: int) -> None:
        try:
            self._sqs.change_message_visibility(
                QueueUrl=self._queue_url, ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=seconds
            )
        except _SQS_ERRORS as error:
            cause = self._queue_cause(error)
            log.warning("The visibility of message %s cannot be changed. %s", message["MessageId"], cause)

    def _queue_cause(self, error: Exception) -> str:
        # A server may quote the keys, and viewers read this log.
        keys = (self._settings.sqs_access_key, self._settings.sqs_secret_key)
        return scrub(queue_cause(error), [key.get_secret_value() for key in keys])


def _origin(url: str) -> str | None:
    return "/".join(url.split("/")[:3]) or None


def _is_json(body: str) -> bool:
    try:
        return isinstance(json.loads(body), dict | list)
    except (ValueError, RecursionError):
        return False
