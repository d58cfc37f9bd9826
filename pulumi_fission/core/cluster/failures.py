"""Turns the API server's error responses into errors that name the object, the cause and the next step."""

import json
import re

from pulumi_fission.core import errors

_DENIED = re.compile(r'User "(?P<user>[^"]*)" cannot (?P<verb>\w+) resource "(?P<resource>[^"]*)"')
_UNKNOWN_FIELD = re.compile(r'unknown field "([^"]+)"')


def error_for_status(subject: str, path: str, status: int, body: bytes) -> errors.FissionError:
    try:
        reply = json.loads(body)
        message, reason, details = str(reply["message"]), reply.get("reason"), reply.get("details") or {}
    except (ValueError, KeyError, TypeError):
        message, reason, details = body.decode(errors="replace"), None, {}
    message = message.strip().rstrip(".")[:1000]

    if status == 401:
        return errors.ClusterUnauthenticated(
            "the cluster refused the credentials; they have expired or are not valid. "
            "Sign in again or renew the token in your kubeconfig.",
            subject=subject,
        )
    if "admission webhook" in message and "denied the request" in message:
        return errors.InvalidInput(
            f"refused by the cluster: {message.partition('request: ')[2] or message}.", subject=subject
        )
    if status == 403:
        return _forbidden(subject, message)
    if status == 404:
        return _missing(subject, path, details)
    if status == 409 and reason == "AlreadyExists":
        return errors.AlreadyExists(f"{subject} already exists.")
    if status in (409, 410):
        return errors.Stale(f"{subject} was changed by someone else in the meantime. Try again.")
    if status == 413 or "request is too large" in message:
        return errors.TooLarge(f"too large for the cluster to store ({message}).", subject=subject)
    if unknown := _UNKNOWN_FIELD.findall(message):
        return errors.InvalidInput(
            f"this cluster has no field {', '.join(unknown)}. Check its spelling, or upgrade Fission.", subject=subject
        )
    if status in (400, 415, 422):
        return errors.InvalidInput(f"refused by the cluster: {message}.", subject=subject)
    return errors.Unreachable(
        f"the cluster answered {status} ({message}). Try again when it has recovered.", subject=subject
    )


def _forbidden(subject: str, message: str) -> errors.FissionError:
    if "exceeded quota" in message:
        cause = message[message.index("exceeded quota") :]
        limits = dict(re.findall(r"([^\s,=]+)=([^\s,]+)", cause.partition("limited: ")[2]))
        return errors.QuotaExceeded(
            f"{cause}. Delete something, or have the quota raised.", limits=limits, subject=subject
        )
    if denied := _DENIED.search(message):
        return errors.NoPermission(
            f"{denied['user']} has no permission to {denied['verb']} {denied['resource']}. "
            "Ask the cluster's administrator for a Role that allows it.",
            subject=subject,
        )
    return errors.Forbidden(f"forbidden: {message}.", subject=subject)


def _missing(subject: str, path: str, details: dict[str, str]) -> errors.FissionError:
    if details.get("kind") == "namespaces" and not subject.startswith("Namespace "):
        name = details.get("name")
        return errors.NotFound(
            f"namespace {name} does not exist. Create it with `kubectl create namespace {name}`.", subject=subject
        )
    # The server names an object that is missing, and nothing when the whole kind is.
    if not details.get("name") and path.startswith("/apis/fission.io/"):
        return errors.NotInstalled(
            "this cluster does not have Fission's CRDs. "
            "Install Fission (https://fission.io/docs/installation/), or choose another context.",
            subject=subject,
        )
    return errors.NotFound(f"{subject} does not exist.")
