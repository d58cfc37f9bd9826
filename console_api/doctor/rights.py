"""Compares the console's rights in the cluster with the roles in `rbac.py`."""

from collections.abc import Iterable
from itertools import product

from console_api import rbac
from console_api.doctor.fission_checks import APPLY_ROLES
from console_api.settings import ConsoleSettings
from console_api.tenants.own_account import read_own_subject
from pulumi_fission.core.cluster.apis import DEPLOYMENT, Api
from pulumi_fission.core.diagnosis import Finding, Right, combine, denied_rights
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import Forbidden
from pulumi_fission.core.fission import Fission

_CLUSTER_ROLE = Api(f"{rbac.RBAC}/v1", "clusterroles", "ClusterRole", namespaced=False)


class RightsChecks:
    """Checks the console's own rights, the roles that it binds for tenants, and that they suit Fission's tenancy."""

    def __init__(self, fission: Fission, settings: ConsoleSettings) -> None:
        self._cluster = fission.cluster
        self._installation = fission.installation
        self._settings = settings
        self._system = fission.settings.system_namespace

    async def own(self) -> Finding:
        subject, options = await read_own_subject(self._cluster, self._settings), await self._options()
        objects = rbac.manifests(**options)
        bound = {each["roleRef"]["name"] for each in objects if "roleRef" in each}
        roles = [each for each in objects if "rules" in each and each["metadata"]["name"] in bound]
        needs = [right for role in roles for right in _rights(role["rules"], role["metadata"].get("namespace", ""))]
        who = f"{subject['kind']} {subject['name']}"
        if denied := await denied_rights(self._cluster, needs):
            essential = [right for right in denied if not self._is_optional(right)]
            text = f"{who} may not: {_describe(denied)}. {_how_to_apply(options)}"
            return ("failed", text) if essential else ("warning", f"{text} Until then the console works, with limits.")
        return "ok", f"{who} has every right that the console needs."

    async def tenant_roles(self) -> Finding:
        problems: list[Finding] = []
        for component, rules in rbac.TENANT_ROLES.items():
            name = rbac.tenant_role(component)
            try:
                role = await self._cluster.find(_CLUSTER_ROLE, None, name)
            except Forbidden:
                return "unknown", f"Could not check the roles for tenants' namespaces. {APPLY_ROLES}"
            granted = _rights((role or {}).get("rules") or [])
            if role is None:
                problems.append(("failed", f"ClusterRole {name} does not exist."))
            elif missing := [need for need in _rights(rules) if not any(_covers(has, need) for has in granted)]:
                text = f"ClusterRole {name} lacks: {_describe(missing)}."
                problems.append(("warning" if all(map(self._is_optional, missing)) else "failed", text))
        status, text = combine(problems, f"The {len(rbac.TENANT_ROLES)} roles for tenants' namespaces are complete.")
        return status, f"{text} {_how_to_apply(await self._options())}" if problems else text

    async def tenancy(self) -> Finding:
        mode = await self._installation.tenancy_mode()
        if mode is None:
            return "unknown", f"Could not check: Deployment {self._system}/executor is missing, or may not be read."
        restarting = Right(self._system, "apps", "deployments", "patch", "executor")
        may_restart = not await denied_rights(self._cluster, [restarting])
        fix = _how_to_apply(await self._options())
        if mode == "static" and not may_restart:
            return "failed", f"Fission's tenancy is static and the roles are not, so no tenant can be added. {fix}"
        if mode == "static" and not await self._installation.system_object(DEPLOYMENT, "router"):
            return "failed", (
                "In static tenancy the console adds tenants to Fission's Deployments, and the router is not one. Set "
                "the Helm value `router.deployAsDaemonSet=false`, or `tenancy.mode=dynamic`."
            )
        # A person's own credentials may well allow more.
        is_account = (await read_own_subject(self._cluster, self._settings))["kind"] == "ServiceAccount"
        if mode != "static" and may_restart and is_account:
            return "warning", (
                f"Fission's tenancy is {mode}, and the console may change all of Fission's Deployments, which only "
                f"static tenancy needs. {fix}"
            )
        return "ok", f"{mode}, and the console's roles suit that."

    async def _options(self) -> Json:
        """The arguments of `rbac.manifests` that fit this installation."""
        subject = await read_own_subject(self._cluster, self._settings)
        namespace, name = self._settings.console_service_account.split("/")
        if subject["kind"] == "ServiceAccount":
            namespace, name = subject["namespace"], subject["name"]
        return {
            "namespace": namespace,
            "service_account": name,
            "system_namespace": self._system,
            "tenancy": await self._installation.tenancy_mode() or "static",
            "internal_auth_secret": await self._installation.master_secret_name(),
            "router_auth_secret": await self._installation.login_secret_name(),
        }

    def _is_optional(self, right: Right) -> bool:
        # Only the doctor looks into the console's own namespace, and only the pruner needs a change to storagesvc.
        is_own_namespace = right.namespace not in ("", self._system)
        return is_own_namespace or right.name == "storagesvc" or (right.resource, right.verb) in rbac.OPTIONAL_RIGHTS


def _how_to_apply(options: Json) -> str:
    defaults = rbac.manifests.__kwdefaults__ or {}
    changed = {name: value for name, value in options.items() if name == "tenancy" or value != defaults[name]}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in changed.items())
    return f"Run `fission-console rbac {flags} | kubectl apply -f -`, or give the chart or the stack those values."


def _rights(rules: list[Json], namespace: str = "") -> list[Right]:
    """Each right that a role's rules grant."""
    return [
        Right(namespace, *each)
        for rule in rules
        for each in product(
            rule.get("apiGroups", []), rule.get("resources", []), rule["verbs"], rule.get("resourceNames") or [""]
        )
    ]


def _covers(granted: Right, needed: Right) -> bool:
    pairs = ((granted.group, needed.group), (granted.resource, needed.resource), (granted.verb, needed.verb))
    return all(has in ("*", needs) for has, needs in pairs) and granted.name in ("", needed.name)


def _describe(rights: Iterable[Right]) -> str:
    """Such as `get, list pods in fission; get secrets (router) in fission`."""
    grouped: dict[tuple[str, str], list[Right]] = {}
    for right in rights:
        grouped.setdefault((right.resource, right.namespace), []).append(right)
    parts = []
    for (resource, namespace), group in grouped.items():
        verbs, names = dict.fromkeys(each.verb for each in group), {each.name for each in group}
        named = f" ({', '.join(sorted(names))})" if all(names) and len(names) <= 2 else ""
        parts.append(f"{', '.join(verbs)} {resource}{named}{f' in {namespace}' if namespace else ''}")
    return "; ".join(parts)
