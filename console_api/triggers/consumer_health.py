"""Tracks whether a consumer is doing its job, and words the cause when it is not."""

import contextlib
import threading
from pathlib import Path
from typing import Literal

from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError

from console_api.triggers.settings import FAILING_FIELD

Step = Literal["receive", "deliver", "delete"]

# One bad message among good ones does not make a failing trigger.
_FAILED_DELIVERIES = 3
_LONGEST_CAUSE = 400
_BAD_KEYS = ("InvalidClientTokenId", "UnrecognizedClient", "InvalidSecurity", "Signature", "ExpiredToken")
_STATUSES = {
    401: "The function or the gateway answered 401.",
    404: "The function answered 404, or does not exist.",
    429: "The function or the gateway answered 429: too many calls.",
    504: "The function took longer than its timeout.",
}


class ConsumerHealth:
    """Keeps the ready file for as long as every step of the consumer works. A step fails until it next succeeds."""

    def __init__(self, ready_file: Path | None) -> None:
        self._ready_file = ready_file
        self._lock = threading.Lock()
        self._failing: set[Step] = set()
        self._failed_deliveries = 0

    def succeeded(self, step: Step) -> None:
        with self._lock:
            self._failing.discard(step)
            if step == "deliver":
                self._failed_deliveries = 0
            self._publish()

    def failed(self, step: Step, cause: str) -> dict[str, str]:
        """Returns the fields to add to the failure's log line."""
        with self._lock:
            if step == "deliver":
                self._failed_deliveries += 1
                if self._failed_deliveries < _FAILED_DELIVERIES:
                    return {}
                cause = f"The last {self._failed_deliveries:,} deliveries failed. {cause}"
            self._failing.add(step)
            self._publish()
        return {FAILING_FIELD: cause[:_LONGEST_CAUSE]}

    def _publish(self) -> None:
        if path := self._ready_file:
            with contextlib.suppress(OSError):
                path.unlink() if self._failing else path.touch()


def delivery_cause(status: int) -> str:
    return _STATUSES.get(status, f"The function answered {status}.")


def queue_cause(error: Exception) -> str:
    """Why a call to SQS failed, and what to check."""
    if isinstance(error, ConnectionError | HTTPClientError):
        return "The queue's server does not answer. Check the endpoint and the region."
    if not isinstance(error, ClientError):
        return f"{error}" if isinstance(error, BotoCoreError) else f"{type(error).__name__}: {error}"
    details = error.response.get("Error", {})
    code = details.get("Code") or "no code"
    if code.isdigit():  # botocore gives the HTTP status where the body is not one of SQS's errors.
        return f"The queue's server answered {error.operation_name} with status {code}. Check the endpoint."
    if "AccessDenied" in code and "Kms" not in code:
        return f"The key may not call sqs:{error.operation_name}. Allow that in its policy."
    if "NonExistentQueue" in code or "QueueDoesNotExist" in code:
        return "The queue does not exist, or the key may not see it. Check its name and its region."
    if any(word in code for word in _BAD_KEYS):
        return f"SQS refuses the keys ({code}). Check the access key and the secret key."
    return f"SQS refused {error.operation_name} ({code}). {details.get('Message') or ''}".strip()
