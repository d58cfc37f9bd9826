"""A queue trigger that cannot do its job says so, and why."""

import json
import logging
from datetime import UTC, datetime

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError

from console_api.observability.logs import JsonFormatter
from console_api.triggers.consumer_health import ConsumerHealth, queue_cause
from console_api.triggers.consumer_status import entry_of
from console_api.triggers.wording import refused_consumer


def test_deliveries_fail_a_consumer_only_in_a_row_and_each_step_until_it_next_succeeds(tmp_path):
    health = ConsumerHealth(ready := tmp_path / "ready")
    health.succeeded("receive")
    for _ in range(3):
        assert [health.failed("deliver", "It answered 500.") for _ in range(2)] == [{}, {}]
        assert ready.exists()
        health.succeeded("deliver")
    causes = [health.failed("deliver", f"It answered {status}.") for status in (500, 500, 502)]
    assert causes[-1] == {"failing": "The last 3 deliveries failed. It answered 502."}
    health.succeeded("receive")
    assert not ready.exists()
    health.succeeded("deliver")
    assert ready.exists()


def refusal(code, operation="ReceiveMessage"):
    return ClientError({"Error": {"Code": code, "Message": "Its own words."}}, operation)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (refusal("AccessDenied", "DeleteMessage"), "may not call sqs:DeleteMessage"),
        (refusal("AWS.SimpleQueueService.NonExistentQueue"), "queue does not exist"),
        (refusal("InvalidClientTokenId"), "refuses the keys"),
        (refusal("SignatureDoesNotMatch"), "refuses the keys"),
        (refusal("KmsAccessDenied"), "(KmsAccessDenied). Its own words."),
        (EndpointConnectionError(endpoint_url="http://127.0.0.1"), "does not answer"),
    ],
)
def test_what_sqs_answers_becomes_a_cause(error, cause):
    assert cause in queue_cause(error)


def test_a_full_quota_is_not_told_in_kubernetes_words():
    message = (
        'pods "sqs-consumer-a-1" is forbidden: exceeded quota: tenant, requested: limits.memory=192Mi, '
        "used: limits.memory=6Gi, limited: limits.memory=6Gi"
    )
    assert refused_consumer(message).startswith(
        "The consumer cannot start. This workspace's quota has no room: it uses 6Gi of 6Gi memory."
    )


def test_log_lines_become_readable_and_odd_ones_stay_as_they_are():
    fields = {"message_id": "m-1", "attempt": 2, "status": 500}
    record = logging.makeLogRecord({"msg": "It failed.", "levelname": "WARNING", "created": 0, "fields": fields})
    assert entry_of(JsonFormatter().format(record)).model_dump() == {
        "time": datetime.fromtimestamp(0, UTC),
        "level": "warning",
        "text": "Message m-1, attempt 2: It failed.",
    }
    for line in ["Error: SQS_QUEUE", "[1]", "{}", '{"cut', json.dumps({"time": "never", "message": "x"}), "[" * 9999]:
        assert entry_of(line).text == line
