"""Puts what Kubernetes and Fission say about a trigger into the words of the console's user."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from console_api.shared.wording import reword_quota_message
from pulumi_fission.core.errors import AlreadyExists, FissionError, NotFound, Stale

# How core's client begins a message about one of the objects that a trigger is made of.
_ABOUT_A_PART = re.compile(r"(TimeTrigger|KubernetesWatchTrigger|Deployment|Secret)s? ")


@contextmanager
def in_users_words(noun: str, name: str) -> Iterator[None]:
    """Make the cluster's errors speak of the trigger, and not of the objects that it is made of."""
    title = f"{noun.capitalize()} {name}"
    try:
        yield
    except FissionError as error:
        if not _ABOUT_A_PART.match(str(error)):
            raise
        if isinstance(error, AlreadyExists):
            raise AlreadyExists(f"{title} already exists. Edit it, or choose another name.") from None
        if isinstance(error, Stale):
            raise Stale(f"{title} was changed by someone else in the meantime. Look at it again.") from None
        if isinstance(error, NotFound):
            raise NotFound(f"{title} does not exist.") from None
        error.subject = title
        raise


def refused_consumer(message: str) -> str:
    """Why Kubernetes makes no pod for a consumer, given its Deployment's ReplicaFailure message."""
    if (reworded := reword_quota_message(message)) != message:
        return f"The consumer cannot start. {reworded}"
    return f"The cluster refuses to start the consumer. Tell the console's operator: {message}"


def refused_watch(message: str, resource_type: str) -> str:
    """Why Fission's watcher does not watch, given the message of the trigger's condition."""
    if "forbidden" not in message:
        return message
    return f"Fission is not allowed to watch {resource_type}s in this workspace. Tell the console's operator."
