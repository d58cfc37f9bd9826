"""The fields of a kubeconfig that the official Python client ignores, or reads differently from kubectl."""

import os
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pulumi_fission.core.errors import ClusterUnreachable

Headers = tuple[tuple[str, str], ...]
Entry = dict[str, Any]

_AUTH_PROVIDERS = ("oidc", "gcp")


def without_empty_fields(entry: Entry | None) -> Entry:
    """To kubectl an empty field is one that is not set. The client would let `token: ""` hide a `tokenFile`."""
    return {name: value for name, value in (entry or {}).items() if value not in ("", None)}


def prefer_token_file(user: Entry, folder: Path) -> None:
    """With both, kubectl sends the file's token, which is the one that gets renewed."""
    if "tokenFile" in user and (folder / user["tokenFile"]).is_file():
        user.pop("token", None)


def verify_oidc_issuer(user: Entry) -> None:
    """With no CA for the issuer, kubectl trusts the system's. The client would trust any certificate."""
    provider = user.get("auth-provider", {})
    config = provider["config"] = without_empty_fields(provider.get("config"))
    if provider.get("name") == "oidc" and "idp-certificate-authority-data" not in config:
        import certifi

        trusted = os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile or certifi.where()
        config.setdefault("idp-certificate-authority", trusted)


def require_supported(cluster: Entry, user: Entry) -> None:
    if not re.match(r"https?://[^/]", cluster.get("server", "")):
        raise ClusterUnreachable("The kubeconfig's cluster has no `server` that starts with https://. Correct it.")
    if "auth-provider" in user and (name := user["auth-provider"].get("name")) not in _AUTH_PROVIDERS:
        raise ClusterUnreachable(
            f"The kubeconfig's auth-provider {name!r} is not supported, by kubectl either. "
            "Use a credential plugin (`exec`), such as kubelogin for Azure."
        )


def request_headers(cluster: Entry, user: Entry) -> Headers:
    """What the kubeconfig adds to every request, apart from its credentials."""
    compression = [("Accept-Encoding", "identity")] if cluster.get("disable-compression") else []
    return *_impersonation(user), *compression


def _impersonation(user: Entry) -> list[tuple[str, str]]:
    lists = {"Impersonate-Uid": [user["as-uid"]] if "as-uid" in user else []}
    lists["Impersonate-Group"] = user.get("as-groups", [])
    for key, values in user.get("as-user-extra", {}).items():
        lists[f"Impersonate-Extra-{quote(key, safe='')}"] = values
    if "as" in user:
        lists["Impersonate-User"] = [user["as"]]
    elif any(lists.values()):
        raise ClusterUnreachable(
            "The kubeconfig's user has as-uid, as-groups or as-user-extra without `as`. Name the user to impersonate."
        )
    if not all(isinstance(values, list) and all(map(_is_header_value, values)) for values in lists.values()):
        raise ClusterUnreachable(
            "The kubeconfig's impersonation is malformed. Write `as` and as-uid as one line of text each, and "
            "as-groups and each key of as-user-extra as a list of such lines."
        )
    return [(name, value) for name, values in lists.items() for value in values]


def _is_header_value(value: object) -> bool:
    return isinstance(value, str) and not re.search(r"[\x00-\x1f\x7f]", value)
