"""Reads a kubeconfig, with the official Kubernetes client, for the API server's address and credentials."""

import errno
import json
import logging
import os
import ssl
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pulumi_fission.core.cluster import kubeconfig_fields
from pulumi_fission.core.cluster.key_files import key_folder
from pulumi_fission.core.cluster.kubeconfig_fields import Entry, Headers
from pulumi_fission.core.cluster.proxies import proxy_for
from pulumi_fission.core.errors import ClusterUnauthenticated, ClusterUnreachable
from pulumi_fission.core.text import decode_text

_RELOAD_SECONDS = 300
_HOW_TO_CONFIGURE = "Set KUBECONFIG or the provider's `kubeconfig`, or start a local cluster with `fission-local up`."


@dataclass(frozen=True)
class Credentials:
    """What a call to the API server needs: its address, a token or certificate, a proxy, and whom to act as."""

    server: str
    authorization: str | None = field(repr=False)
    tls: ssl.SSLContext
    tls_identity: tuple[object, ...] = field(repr=False)
    server_name: str | None
    proxy: str | None = field(repr=False)
    reload_at: float
    headers: Headers = ()


def load_credentials(kubeconfig: str | None, context: str | None) -> Credentials:
    """Blocks: it imports the client, and may run an exec plugin."""
    from kubernetes import client, config

    configuration = client.Configuration()
    source = kubeconfig or os.environ.get("KUBECONFIG") or _home_kubeconfig()
    cluster: Entry = {}
    headers: Headers = ()
    try:
        if source:
            merged = _merged(_documents(source))
            cluster, user = _select(merged, context)
            kubeconfig_fields.require_supported(cluster, user)
            kubeconfig_fields.verify_oidc_issuer(user)
            headers = kubeconfig_fields.request_headers(cluster, user)
            with key_folder() as folder:
                expiry = _sign_in(merged, user, configuration, folder)
                tls, identity = _tls_context(configuration), _tls_identity(configuration)
        elif "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(configuration, try_refresh_token=False)
            expiry, tls, identity = None, _tls_context(configuration), _tls_identity(configuration)
        else:
            raise ClusterUnreachable(f"No cluster is configured. {_HOW_TO_CONFIGURE}")
        proxy = proxy_for(configuration.host, cluster.get("proxy-url"))
    except (config.ConfigException, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = str(error) if isinstance(error, config.ConfigException | OSError) else "it is malformed"
        raise ClusterUnreachable(f"Cannot use the kubeconfig: {cause.rstrip('.')}. {_HOW_TO_CONFIGURE}") from None
    token = configuration.api_key.get("BearerToken") or configuration.api_key.get("authorization")
    return Credentials(
        server=configuration.host.rstrip("/"),
        authorization=token.strip() if token else None,
        tls=tls,
        tls_identity=identity,
        server_name=configuration.tls_server_name,
        proxy=proxy,
        headers=headers,
        reload_at=max(expiry - 30, time.time() + 5) if expiry else time.time() + _RELOAD_SECONDS,
    )


def _home_kubeconfig() -> str | None:
    path = Path("~/.kube/config").expanduser()
    return str(path) if path.is_file() else None


def _select(merged: dict[str, Any], context: str | None) -> tuple[Entry, Entry]:
    """Make `context` the current one, and return its cluster and user, corrected in place to read as in kubectl."""
    context = merged["current-context"] = context or merged["current-context"]
    known = [item["name"] for item in merged["contexts"]]
    if context not in known:
        cause = f"has no context {context!r}" if context else "has no current context"
        raise ClusterUnreachable(
            f"The kubeconfig {cause}. Set `context` to one of: {', '.join(known) or '(it has none)'}."
        )
    names = merged["contexts"][known.index(context)]["context"]
    entries: dict[str, Entry] = {"cluster": {}, "user": {}}
    for kind in entries:
        for item in merged[f"{kind}s"]:
            if item["name"] == names.safe_get(kind):
                entries[kind] = item.value[kind] = kubeconfig_fields.without_empty_fields(item.safe_get(kind))
                kubeconfig_fields.prefer_token_file(entries[kind], Path(item.path).parent)
    return entries["cluster"], entries["user"]


def _sign_in(merged: dict[str, Any], user: Entry, configuration: Any, folder: str) -> float | None:
    """Fill in `configuration`, and return when its credentials expire."""
    from kubernetes.client import ApiException
    from kubernetes.config import kube_config
    from urllib3.exceptions import HTTPError

    loader = kube_config.KubeConfigLoader(merged, config_base_path=None, temp_file_path=folder)

    # The client logs a failed exec plugin and carries on unsigned, which would read as a missing permission.
    failures = _ExecFailures()
    logging.getLogger().addFilter(failures)
    try:
        loader.load_and_set(configuration)
    except (ApiException, HTTPError):
        raise ClusterUnauthenticated(
            "The kubeconfig's OIDC token has expired, and its issuer cannot be reached or is not trusted. "
            "Check idp-issuer-url and idp-certificate-authority, or sign in to the cluster again."
        ) from None
    finally:
        logging.getLogger().removeFilter(failures)
    if failures.message:
        is_missing = failures.message.startswith(f"[Errno {errno.ENOENT}]")
        step = user["exec"].get("installHint") or "Install it." if is_missing else "Sign in to the cluster again."
        raise ClusterUnauthenticated(f"The kubeconfig's credential plugin failed: {failures.message[:300]}. {step}")
    expiry = getattr(loader, "expiry", None)
    return float(expiry.timestamp()) if expiry else None


class _ExecFailures(logging.Filter):
    message = ""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.funcName != "_load_from_exec_plugin":
            return True
        self.message = record.getMessage().strip()
        return False


def _documents(source: str) -> list[tuple[Any, str]]:
    """Each kubeconfig that `source` holds or names, with the path that its relative paths start from."""
    if "\n" in source.strip() or source.lstrip("\ufeff \t").startswith("{"):
        return [(_parse(source.lstrip("\ufeff"), "given as text"), str(Path("kubeconfig").absolute()))]
    paths = [Path(part).expanduser().absolute() for part in source.strip().split(os.pathsep) if part]
    found = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (Path.is_file raises on a long name)
    if not found:
        # Something long is more likely an encoded kubeconfig than a path, and must not be shown.
        shown = source if len(source) < 256 else "that was given"
        raise ClusterUnreachable(f"The kubeconfig {shown} does not exist. {_HOW_TO_CONFIGURE}")
    return [(_parse(decode_text(path.read_bytes()), str(path)), str(path)) for path in found]


def _parse(text: str, name: str) -> Any:
    import yaml

    try:
        document = _json(text) or yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise ClusterUnreachable(f"The kubeconfig {name} is not valid YAML{where}. Fix it or fetch it again.") from None
    if not isinstance(document, dict):
        raise ClusterUnreachable(f"The kubeconfig {name} is not a kubeconfig. {_HOW_TO_CONFIGURE}")
    return document


def _json(text: str) -> Any:
    """JSON that is indented with tabs is no YAML, and kubectl takes it."""
    try:
        return json.loads(text)
    except ValueError:
        return None


def _merged(documents: list[tuple[Any, str]]) -> dict[str, Any]:
    """Merge as kubectl does: the first file to set a name, or the current context, wins."""
    from kubernetes.config.kube_config import ConfigNode

    current = next((document["current-context"] for document, _ in documents if document.get("current-context")), "")
    merged: dict[str, Any] = {"current-context": current}
    for section in ("clusters", "contexts", "users"):
        named: dict[str, Any] = {}
        for document, path in documents:
            for item in document.get(section) or []:
                named.setdefault(item["name"], ConfigNode(f"{section}[{item['name']}]", item, path))
        merged[section] = list(named.values())
    return merged


def _tls_context(configuration: Any) -> ssl.SSLContext:
    tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    # Python 3.13 turns this on, and the CAs of many long-lived clusters fail it; kubectl accepts them.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file)
    if not configuration.verify_ssl:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    return tls


def _tls_identity(configuration: Any) -> tuple[object, ...]:
    paths = (configuration.cert_file, configuration.ssl_ca_cert)
    return *(path and Path(path).read_bytes() for path in paths), configuration.verify_ssl
