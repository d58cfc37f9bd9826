"""Resolves a command's options and its APP argument to a cluster, a Function, and the stack's resource for it."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.options import ScopeOptions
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
_CLUSTER_CHOICE = {"kubeconfig", "context"}
# These are dropped when the options choose another cluster than the stack does.
_CLUSTER_ADDRESSES = ("router_url", "router_internal_url", "storage_url", "router_token_path")
_MAX_LISTED = 10


@dataclass(frozen=True)
class Scope:
    """Where a command looks for Apps: its options, and the Pulumi stack if there is one."""

    options: ScopeOptions
    stack: Stack | None = None
    program_folder: Path = Path()
    always_refreshes: bool = False

    @classmethod
    def read(cls, options: ScopeOptions, *, require_stack: bool = False) -> "Scope":
        """Read the stack of the Pulumi project that the current folder is in, if any. Blocks.

        If the stack cannot be read, this warns and falls back to the kubeconfig's cluster. A command that calls or
        changes an App sets `require_stack`, and then fails where that might be the wrong cluster.
        """
        project = None if options.no_stack else Project.find()
        if project is None:
            if options.stack:
                raise InvalidInput("--stack needs a Pulumi project, and there is none in this folder or above it.")
            return cls(options)
        try:
            with terminal.progress("Reading the stack", in_logs=False):
                stack = project.stack(options.stack)
        except PulumiFailed as error:
            if options.stack:
                raise
            names_cluster = options.settings.keys() & _CLUSTER_CHOICE
            if require_stack and not (names_cluster or _has_no_stack(project, error)):
                raise error.add_lines("To use the kubeconfig's cluster instead, add --no-stack.") from None
            terminal.warn(f"{error}\nGoing on with the kubeconfig's cluster, as with --no-stack.")
            return cls(options)
        return cls(options, stack, project.program_folder, at(project.document(), "options.refresh") == "always")

    @property
    def resources(self) -> list[StackResource]:
        return self.stack.resources if self.stack else []

    @property
    def functions(self) -> list[StackResource]:
        return [each for each in self.resources if each.kind in (App, Function)]

    def settings(self, namespace: str | None = None, resource: StackResource | None = None) -> Settings:
        """The settings of the resource's provider, or of the stack's default one, overridden by the options."""
        stored = resource.settings if resource else self.stack.settings if self.stack else Settings()
        values, given = {name: getattr(stored, name) for name in stored.model_fields_set}, self.options.settings
        if any(name in given and values.get(name) not in (None, given[name]) for name in _CLUSTER_CHOICE):
            values = {name: value for name, value in values.items() if name not in _CLUSTER_ADDRESSES}
        if "kubeconfig" in given and values.get("kubeconfig") not in (None, given["kubeconfig"]):
            values.pop("context", None)
        if namespace is None and self.options.namespace is not None:
            namespace = _parse_name(self.options.namespace, "--namespace")
        return Settings.model_validate(values | given | {"namespace": namespace or stored.namespace})

    def target(self, app: str) -> "Target":
        """Resolve APP: `name`, `namespace/name`, or the name of a resource in the stack."""
        before, slash, after = app.rpartition("/")
        name, namespace = _parse_name(after, "APP"), _parse_name(before, "APP") if slash else None
        if self.options.namespace is not None:
            if namespace not in (None, option := _parse_name(self.options.namespace, "--namespace")):
                raise click.UsageError(f"APP names the namespace {namespace}, and --namespace names {option}.")
            namespace = option
        in_namespace = [each for each in self.functions if namespace in (None, each.state["namespace"])]
        found = [each for each in in_namespace if each.state["name"] == name]
        found = found or [each for each in in_namespace if each.urn.rpartition("::")[2].lower() == name]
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
    """The App or Function that a command is about. `resource` is None if no stack that was read has it."""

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
        names = await if_permitted(list_function_names(fission, namespace)) or []
        hint = terminal.suggestion(self.name, {*names, *(each.state["name"] for each in self.scope.functions)})
        if not hint and names:
            hint = f" That namespace has {', '.join(names[:_MAX_LISTED])}{' and more' * bool(names[_MAX_LISTED:])}."
        raise NotFound(missing + (hint or " Check the namespace, the stack and the context."))


def _has_no_stack(project: Project, error: PulumiFailed) -> bool:
    """Whether the project has no stack at all, and so names no cluster.

    If it has stacks and none is selected, any of their clusters may be meant.
    """
    try:
        return isinstance(error, NoStack) and not project.stack_names()[0]
    except NoStack:
        return True


async def list_function_names(fission: Fission, namespace: str) -> list[str]:
    functions = await fission.cluster.list(apis.FUNCTION, namespace, f"{PHASE}!=trial", metadata_only=True)
    return [function["metadata"]["name"] for function in functions]


def _parse_name(text: str, hint: str) -> str:
    """Check a name and put it in lower case, as all Kubernetes names are."""
    name = text.strip().lower()
    if not _NAME.fullmatch(name.replace("_", "-")):  # A Pulumi resource's name may have underscores.
        raise click.BadParameter(f"{text[:100]!r} is not a name such as shop.", param_hint=hint)
    return name
