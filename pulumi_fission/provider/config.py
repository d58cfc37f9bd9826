"""Checks and diffs the provider's configuration, and tells whether two configurations mean one cluster."""

import asyncio
import difflib
from typing import Any

from google.protobuf.struct_pb2 import Struct
from pydantic import ValidationError

from pulumi_fission.core.cluster import allowed_clusters
from pulumi_fission.core.errors import FissionError, InvalidInput
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.lifecycle import UNKNOWN
from pulumi_fission.core.settings import Settings
from pulumi_fission.provider.engine import check_failure
from pulumi_fission.provider.protocol import provider_pb2
from pulumi_fission.provider.secrecy import Secrets
from pulumi_fission.provider.shapes import object_shape
from pulumi_fission.provider.values import decode, encode, property_path

SETTINGS = object_shape(Settings)
_ENGINE_KEYS = ("version", "pluginDownloadURL")
_CLUSTER_KEYS = ("kubeconfig", "context")
_IDENTITY_SECONDS = 10


def check_config(request: provider_pb2.CheckRequest) -> provider_pb2.CheckResponse:
    secrets = Secrets()
    values = decode(request.news, SETTINGS, secrets)
    problems = _problems(_settings_in(values))
    if values.get("kubeconfig") == "":  # An output that came back empty must not mean kubectl's current cluster.
        problems.append(("kubeconfig", "is empty. Give a path or contents, or leave it out to use KUBECONFIG."))
    # A project that is itself named `fission` has its own configuration under the same prefix.
    if request.urn.split("::")[1:2] != ["fission"]:
        problems += [(key, _not_a_setting(key)) for key in values if key not in (*SETTINGS.by_name, *_ENGINE_KEYS)]
    return provider_pb2.CheckResponse(
        inputs=encode(values, SETTINGS, secrets.paths),
        failures=[check_failure(key, secrets.scrub(reason)) for key, reason in problems],
    )


def settings_of(config: Struct) -> tuple[Settings, Secrets]:
    secrets = Secrets()
    values = _settings_in(decode(config, SETTINGS, secrets))
    if problems := _problems(values):
        listed = "; ".join(f"{key}: {reason}" for key, reason in problems)
        raise InvalidInput(secrets.scrub(f"The Fission provider's configuration is not valid: {listed}"))
    settings = Settings(**values)
    if settings.kubeconfig and "\n" not in settings.kubeconfig.strip() and "{" not in settings.kubeconfig:
        secrets.texts.discard(settings.kubeconfig)  # a path, which errors need to name
    return settings, secrets


async def require_allowed_cluster(config: Struct) -> None:
    """Under `pulumi-fission dev`, stop before any resource of a provider whose cluster is not allowed."""
    values = decode(config, SETTINGS, Secrets())
    if allowed_clusters.listed() is None or any(values.get(key) is UNKNOWN for key in _CLUSTER_KEYS):
        return
    try:
        async with Fission(_cluster_settings(values)) as fission:
            await fission.cluster.server()
    except allowed_clusters.ClusterNotAllowed:
        raise
    except FissionError:
        pass  # The first call that needs the cluster says what is wrong.


class ConfigDiffer:
    """Diffs two configurations. Only a move to another cluster replaces the provider, and with it every resource."""

    def __init__(self) -> None:
        self._moves: dict[tuple[Settings, Settings], bool] = {}  # the engine may ask once for each resource

    async def diff(self, request: provider_pb2.DiffRequest) -> provider_pb2.DiffResponse:
        old = decode(request.old_inputs if request.old_inputs.fields else request.olds, SETTINGS, Secrets())
        new = decode(request.news, SETTINGS, Secrets())
        changed = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
        cluster_keys = [key for key in changed if key in _CLUSTER_KEYS]
        return provider_pb2.DiffResponse(
            changes=provider_pb2.DiffResponse.DIFF_SOME if changed else provider_pb2.DiffResponse.DIFF_NONE,
            diffs=[property_path([key], SETTINGS) for key in changed],
            replaces=cluster_keys if cluster_keys and await self._moved(old, new) else [],
        )

    async def _moved(self, old: dict[str, Any], new: dict[str, Any]) -> bool:
        if any(new.get(key) is UNKNOWN for key in _CLUSTER_KEYS):
            return False
        before, after = _cluster_settings(old), _cluster_settings(new)
        if (before, after) not in self._moves:
            self._moves[before, after] = await _are_two_clusters(before, after)
        return self._moves[before, after]


async def _are_two_clusters(before: Settings, after: Settings) -> bool:
    """Whether the settings lead to different clusters.

    In doubt they do not: the old kubeconfig may be gone or expired, which is just when people bring a new one.
    """
    from pulumi_fission.core.cluster.credentials import load_credentials

    try:
        old, new = [
            await asyncio.to_thread(load_credentials, each.kubeconfig, each.context) for each in (before, after)
        ]
    except FissionError:
        return False
    # Behind two proxies, one address such as localhost:6443 can be two clusters.
    if (old.server, old.server_name, old.proxy) == (new.server, new.server_name, new.proxy):
        return False
    old_uid, new_uid = await asyncio.gather(_cluster_uid(before), _cluster_uid(after))
    if old_uid and new_uid:
        return old_uid != new_uid
    return set(old.tls.get_ca_certs(binary_form=True)) != set(new.tls.get_ca_certs(binary_form=True))


async def _cluster_uid(settings: Settings) -> str | None:
    try:
        async with Fission(settings) as fission, asyncio.timeout(_IDENTITY_SECONDS):
            namespace = await fission.cluster.request("GET", "/api/v1/namespaces/kube-system")
    except (FissionError, TimeoutError):
        return None
    return str(namespace["metadata"]["uid"])


def _cluster_settings(values: dict[str, Any]) -> Settings:
    return Settings(kubeconfig=values.get("kubeconfig"), context=values.get("context"))


def _settings_in(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in SETTINGS.by_name and value != ""}


def _problems(values: dict[str, Any]) -> list[tuple[str, str]]:
    try:
        Settings(**{name: value for name, value in values.items() if not _holds_unknown(value)})
    except ValidationError as error:
        return [
            (property_path(each["loc"], SETTINGS), each["msg"].removeprefix("Value error, ")) for each in error.errors()
        ]
    return []


def _holds_unknown(value: Any) -> bool:
    return value is UNKNOWN or (isinstance(value, dict) and any(map(_holds_unknown, value.values())))


def _not_a_setting(key: str) -> str:
    close = difflib.get_close_matches(key, SETTINGS.by_pulumi_name, n=1)
    advice = f"Did you mean `{close[0]}`?" if close else f"The settings are {', '.join(SETTINGS.by_pulumi_name)}."
    return f"not a setting of the Fission provider. {advice}"
