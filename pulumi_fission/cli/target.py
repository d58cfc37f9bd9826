"""From a command's options and its APP to a cluster, a Function, and the stack's resource for it."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.options import Where
from pulumi_fission.cli.stack import NoStack, Project, PulumiFailed, Stack, StackResource
from pulumi_fission.core.apps.reader import AppReader
from pulumi_fission.core.apps.record import PHASE, AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import InvalidInput, NotFound, if_permitted
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App, Function
from pulumi_fission.core.settings import Settings

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_URLS = ("router_url", "router_internal_url", "storage_url", "router_token_path")
_MOST_LISTED = 10


@dataclass(frozen=True)
class Scope:
    """The options, and the stack if there is one."""

    where: Where
    stack: Stack | None = None
    program_folder: Path = Path()
    always_refreshes: bool = False

    @classmethod
    def read(cls, where: Where, *, acts: bool = False) -> "Scope":
        """A command that `acts` does not go on with some other cluster when the stack's cannot be read. Blocks."""
        project = None if where.no_stack else Project.find()
        if project is None:
            if where.stack:
                raise InvalidInput("--stack needs a Pulumi project, and there is none in this folder or above it.")
            return cls(where)
        try:
            with terminal.progress("Reading the stack", in_logs=False):
                stack = project.stack(where.stack)
        except PulumiFailed as error:
            if where.stack:
                raise
            if acts and not (where.cluster.keys() & {"kubeconfig", "context"} or _has_no_stack(project, error)):
                raise error.add_lines("To use the kubeconfig's cluster instead, add --no-stack.") from None
            terminal.warn(f"{error}\nGoing on with the kubeconfig's cluster, as with --no-stack.")
            return cls(where)
        return cls(where, stack, project.program_folder, at(project.document(), "options.refresh") == "always")

    @property
    def resources(self) -> list[StackResource]:
        return self.stack.resources if self.stack else []

    @property
    def functions(self) -> list[StackResource]:
        return [each for each in self.resources if each.kind in (App, Function)]

    def settings(self, namespace: str | None = None, resource: StackResource | None = None) -> Settings:
        """Those of the resource's provider, or of the stack's default one, under those of the options."""
        stored = resource.settings if resource else self.stack.settings if self.stack else Settings()
        values, given = {name: getattr(stored, name) for name in stored.model_fields_set}, self.where.cluster
        if any(name in given and values.get(name) not in (None, given[name]) for name in ("kubeconfig", "context")):
            values = {name: value for name, value in values.items() if name not in _URLS}  # They are another cluster's.
        if "kubeconfig" in given and values.get("kubeconfig") not in (None, given["kubeconfig"]):
            values.pop("context", None)
        if namespace is None and self.where.namespace is not None:
            namespace = _name(self.where.namespace, "--namespace")
        return Settings.model_validate(values | given | {"namespace": namespace or stored.namespace})

    def target(self, app: str) -> "Target":
        before, slash, after = app.rpartition("/")
        name, namespace = _name(after, "APP"), _name(before, "APP") if slash else None
        if self.where.namespace is not None:
            if namespace not in (None, option := _name(self.where.namespace, "--namespace")):
                raise click.UsageError(f"APP names the namespace {namespace}, and --namespace names {option}.")
            namespace = option
        inside = [each for each in self.functions if namespace in (None, each.state["namespace"])]
        found = [each for each in inside if each.state["name"] == name]
        found = found or [each for each in inside if each.urn.rpartition("::")[2].lower() == name]
        if found[1:]:
            listed = ", ".join(f"{each.id} (resource {each.urn.rpartition('::')[2]})" for each in found)
            if not (found := [each for each in found if each.urn.rpartition("::")[2] == after]) or found[1:]:
                raise InvalidInput(
                    f"The stack has several of that name: {listed}. Give namespace/name, or the resource."
                )
        if not found:
            return Target(self, self.settings(namespace), name, None)
        return Target(self, self.settings(found[0].state["namespace"], found[0]), found[0].state["name"], found[0])


@dataclass(frozen=True)
class Target:
    scope: Scope
    settings: Settings
    name: str
    resource: StackResource | None

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[tuple[Fission, AppRecord]]:
        """Connect to its cluster and read it. If it is missing, the error suggests other names."""
        async with Fission(self.settings) as fission:
            yield fission, await self._read(fission)

    def scrub(self, text: str) -> str:
        """Remove the secrets that the stack holds for it."""
        return self.resource.secrets.scrub(text) if self.resource else text

    async def _read(self, fission: Fission) -> AppRecord:
        namespace = self.settings.namespace
        if record := await AppReader(fission).find(namespace, self.name):
            return record
        missing = f"There is no App or Function {namespace}/{self.name} at {await fission.cluster.server()}."
        if self.resource:
            raise NotFound(f"{missing} The stack has it, so `pulumi up --refresh` makes it again.")
        names = await if_permitted(names_in(fission, namespace)) or []
        hint = terminal.suggestion(self.name, {*names, *(each.state["name"] for each in self.scope.functions)})
        if not hint and names:
            hint = f" That namespace has {', '.join(names[:_MOST_LISTED])}{' and more' * bool(names[_MOST_LISTED:])}."
        raise NotFound(missing + (hint or " Check the namespace, the stack and the context."))


def _has_no_stack(project: Project, error: PulumiFailed) -> bool:
    """Then the project names no cluster. With stacks of which none is selected, any of their clusters may be meant."""
    try:
        return isinstance(error, NoStack) and not project.stack_names()[0]
    except NoStack:
        return True


async def names_in(fission: Fission, namespace: str) -> list[str]:
    functions = await fission.cluster.list(apis.FUNCTION, namespace, f"{PHASE}!=trial", metadata_only=True)
    return [function["metadata"]["name"] for function in functions]


def _name(text: str, hint: str) -> str:
    """Kubernetes' names are in lower case, so that is what any other case means."""
    name = text.strip().lower()
    if not _NAME.fullmatch(name.replace("_", "-")):  # A Pulumi resource's name may have underscores.
        raise click.BadParameter(f"{text[:100]!r} is not a name such as shop.", param_hint=hint)
    return name
