"""Rewords what Kubernetes and core say about quotas and routes, for people who know neither."""

import re
from collections.abc import Mapping

from pulumi_fission.core.errors import Conflict, FissionError, QuotaExceeded

ASK_OPERATOR = "ask the console's operator for more"

_DELETE_ONE = "Delete one"
_DELETE_FUNCTION = "Delete a function"
_FREE_INSTANCES = "Wait for idle functions to stop, delete a function"
# For each resource of a ResourceQuota: what it counts, and how to free some. An operator may have added any of them.
_RESOURCES = {
    "functions": ("functions", _DELETE_ONE),
    "httptriggers": ("routes", _DELETE_FUNCTION),
    "packages": ("revisions", _DELETE_FUNCTION),
    "environments": ("languages", "Delete the functions of one"),
    "timetriggers": ("schedules", _DELETE_ONE),
    "kuberneteswatchtriggers": ("watch triggers", _DELETE_ONE),
    "deployments": ("queue triggers", _DELETE_ONE),
    "secrets": ("sets of variables and keys", "Delete a function that has variables"),
    "pods": ("running instances", _FREE_INSTANCES),
    "cpu": ("reserved CPU", _FREE_INSTANCES),
    "requests.cpu": ("reserved CPU", _FREE_INSTANCES),
    "limits.cpu": ("CPU", _FREE_INSTANCES),
    "memory": ("reserved memory", _FREE_INSTANCES),
    "requests.memory": ("reserved memory", _FREE_INSTANCES),
    "limits.memory": ("memory", _FREE_INSTANCES),
}
_EXCEEDED = re.compile(r"exceeded quota: \S+, requested: \S+, used: (?P<used>\S+), limited: (?P<limited>\S+)")
_TRIGGER_WITH_PATH = re.compile(r"HTTPTrigger ([a-z0-9-]+)/\S+ \((?:/\1)?(/\S*)\)")
_TRIGGER = re.compile(r"HTTPTrigger (?:[a-z0-9-]+/)?")


def reword_quota_message(text: str) -> str:
    """Reword a message that quotes a ResourceQuota's refusal. Any other is returned as it is."""
    found = _EXCEEDED.search(text)
    if found is None:
        return text
    used, limited = (dict(re.findall(r"([^,=]+)=([^,]+)", found[part].rstrip("."))) for part in ("used", "limited"))
    return describe_full_quota(used, limited)


def describe_full_quota(used: Mapping[str, str], limited: Mapping[str, str]) -> str:
    """Say what is used of each resource in `limited`, and what to do. Both go by a ResourceQuota's names."""
    words = {name: _words_for(name) for name in limited}
    amounts = " and ".join(f"{used.get(name, '0')} of {limited[name]} {what}" for name, (what, _) in words.items())
    step = next((step for _, step in words.values()), _DELETE_FUNCTION)
    return f"This workspace's quota has no room: it uses {amounts}. {step}, or {ASK_OPERATOR}."


def in_users_words(error: FissionError) -> FissionError:
    """A copy of an error about a quota or a route, reworded. Others may quote the user's own text, and stay."""
    subject = error.subject or ""
    is_about_route = subject.startswith("HTTPTrigger ") or (
        isinstance(error, Conflict) and "HTTPTrigger " in error.reason
    )
    if not (is_about_route or isinstance(error, QuotaExceeded)):
        return error
    reworded = FissionError().copy_message(error)
    if isinstance(error, QuotaExceeded):
        reworded.reason, reworded.subject = reword_quota_message(error.reason), None
        return reworded
    reason = _TRIGGER.sub("the route ", _TRIGGER_WITH_PATH.sub(r"the route \2", error.reason))
    reason = re.sub(r"\bApp (?:[a-z0-9-]+/)?", "Function ", reason.replace("the App", "the function"))
    reason = reason.replace("that trigger", "that route").replace("That trigger", "That route")
    reworded.reason = reason if subject else reason[:1].upper() + reason[1:]
    reworded.subject = re.sub(r"^App [a-z0-9-]+/", "Function ", _TRIGGER.sub("The route ", subject)) or None
    return reworded


def _words_for(resource: str) -> tuple[str, str]:
    name = resource.removeprefix("count/").partition(".")[0] if resource.startswith("count/") else resource
    return _RESOURCES.get(name, (name, _DELETE_FUNCTION))
