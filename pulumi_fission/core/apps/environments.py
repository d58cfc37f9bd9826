"""The Environment that a namespace's Apps of one language share: made on first use, removed with the last.

No lock is needed. A user first creates its Package and then looks at the Environment, clearing RETIRING if it is
set. A remover first sets RETIRING, then looks for Packages, and deletes only the version that it marked. Whichever
way the two interleave, one of them sees the other.
"""

from pulumi_fission.core import ownership
from pulumi_fission.core.apps.builder_memory import raise_memory_limits
from pulumi_fission.core.apps.namespace_rules import SharedNamespaceRules
from pulumi_fission.core.apps.policy import Policy
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.concurrency import gather_all
from pulumi_fission.core.documents import Json, at, merged
from pulumi_fission.core.drivers.builds import has_source
from pulumi_fission.core.drivers.environments import mutate_environment
from pulumi_fission.core.errors import AlreadyExists, NotFound, Stale
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import Environment
from pulumi_fission.core.metadata import KEY_PREFIX, address_of, annotate, is_terminating, labels_of
from pulumi_fission.core.packaging import Language

SHARED = f"{KEY_PREFIX}shared"  # A label on the Environment: its language.
USES = f"{KEY_PREFIX}environment"  # A label on its Apps' Packages.
RETIRING = f"{KEY_PREFIX}retiring"
_ATTEMPTS = 8


def shared_name(language: str) -> str:
    return f"app-{language}"


class SharedEnvironments:
    """Creates and deletes the shared Environments `app-<language>`."""

    def __init__(self, fission: Fission, policy: Policy, rules: SharedNamespaceRules) -> None:
        self._fission = fission
        self._policy = policy
        self._rules = rules

    async def ensure(self, namespace: str, language: Language, builds: bool) -> None:
        """Call it after creating a Package, to keep the Environment; and before, if the Package is to be built."""
        name = shared_name(language.name)

        def claim(obj: Json) -> None:
            annotate(obj, RETIRING, None)
            if not builds:
                return
            builder = self._manifest(namespace, language, builds)["spec"]["builder"]
            if at(obj, "spec.builder.image"):
                raise_memory_limits(obj["spec"]["builder"], builder)
            else:
                obj["spec"]["builder"] = builder

        for _ in range(_ATTEMPTS):
            live = await self._fission.cluster.find(apis.ENVIRONMENT, namespace, name)
            if live is not None and SHARED not in labels_of(live):
                raise AlreadyExists(
                    f"Environment {namespace}/{name} was not made for Apps, which need that name. "
                    f'Rename it, or give the App environment="{name}" to use it.'
                )
            try:
                if live is None:
                    await self._fission.cluster.create(apis.ENVIRONMENT, self._manifest(namespace, language, builds))
                else:
                    await mutate_environment(self._fission, live, claim)
            except AlreadyExists:
                continue
            except NotFound:
                if live is None:
                    raise
                continue
            return
        raise Stale(f"Environment {namespace}/{name} keeps being made and removed by others. Try again.")

    async def release(self, namespace: str, name: str) -> bool:
        """Remove the Environment if it is one of ours and nothing uses it any more."""
        for _ in range(_ATTEMPTS):
            live = await self._fission.cluster.find(apis.ENVIRONMENT, namespace, name) if name else None
            if live is None or not self.is_ours(live) or await self._is_used(namespace, name):
                return False
            try:
                retiring = await self._retire(live)
                if await self._is_used(namespace, name):
                    return False
                version = retiring["metadata"]["resourceVersion"]
                return await self._fission.cluster.delete(apis.ENVIRONMENT, namespace, name, resource_version=version)
            except NotFound:
                return False
            except Stale:
                continue
        return False

    async def drop_builder(self, live: Json) -> None:
        """Remove the builder to free its quota, unless a source Package has appeared since the caller looked."""
        namespace, name = address_of(live)
        if SHARED not in labels_of(live) or not at(live, "spec.builder.image"):
            return
        try:
            retiring = await self._retire(live)
            packages = await self._fission.cluster.list(apis.PACKAGE, namespace)
            if not any(uses(package, name) and has_source(package) for package in packages):
                annotate(retiring, RETIRING, None)
                await self._fission.cluster.replace(apis.ENVIRONMENT, merged(retiring, {"spec": {"builder": None}}))
        except (NotFound, Stale):
            return

    def is_ours(self, environment: Json) -> bool:
        is_shared = SHARED in labels_of(environment)
        return (is_shared or self._rules.adopts_environment(environment)) and not ownership.owned_by_pulumi(environment)

    async def _retire(self, live: Json) -> Json:
        return await mutate_environment(self._fission, live, lambda obj: annotate(obj, RETIRING, "true"))

    async def _is_used(self, namespace: str, name: str) -> bool:
        cluster = self._fission.cluster
        params = {"labelSelector": f"{USES}={name}", "limit": "1"}
        first = await cluster.request(
            "GET", apis.PACKAGE.path(namespace), params=params, subject=f"Packages in {namespace}"
        )
        if first["items"]:
            return True
        listed = await gather_all(cluster.list(apis.PACKAGE, namespace), cluster.list(apis.FUNCTION, namespace))
        return any(uses(obj, name) for objects in listed for obj in objects)

    def _manifest(self, namespace: str, language: Language, builds: bool) -> Json:
        values = {"image": language.runtime_image, "version": language.environment_version} | self._policy.environment
        if builds:
            values |= {"builder_image": language.builder_image, "builder_command": "build"} | self._policy.builder
        metadata: Json = {"name": shared_name(language.name), "namespace": namespace}
        spec = Environment.load(values | metadata).full_spec()
        return {"metadata": metadata | {"labels": {SHARED: language.name}}, "spec": spec}


def uses(obj: Json, environment: str) -> bool:
    return bool(at(obj, "spec.environment.name") == environment and not is_terminating(obj))
