"""The dynamic resources, which run in the program.

They hand the provider, as inputs, what Pulumi does not tell a dynamic one: the URN, the secrets and the settings.
"""

import difflib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pulumi
import pulumi.dynamic

from pulumi_fission.casing import camel_case, snake_case
from pulumi_fission.core.kinds import KINDS
from pulumi_fission.core.kinds.fields import Derived, Secret, is_argument, marker
from pulumi_fission.core.settings import Settings
from pulumi_fission.dynamic.provider import CONNECTION, IDENTITY, Provider


class _Resource(pulumi.dynamic.Resource):
    name: pulumi.Output[str]
    namespace: pulumi.Output[str]

    def __init__(
        self,
        resource_name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        adopt: pulumi.Input[str] | None = None,
        **arguments: Any,
    ) -> None:
        """Takes the arguments of the plugin's resource of the same name.

        :param adopt: The `namespace/name` of an existing object to take over instead of making one.
        """
        kind = self._resource_type_name.rpartition(":")[2]
        fields = KINDS[kind].model_fields
        known = [name for name, field in fields.items() if is_argument(field)]
        for name in arguments.keys() - known:
            advice = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, known, n=1))
            raise pulumi.RunError(f"{kind} {resource_name!r} has no argument {name!r}.{advice}")
        given = {
            name: _input(value, secret=marker(fields[name], Secret) is not None)
            for name, value in arguments.items()
            if value is not None
        }
        stack, project = pulumi.get_stack(), pulumi.get_project()
        token = f"pulumi-python:{self._resource_type_name}"
        identity = {
            "name": resource_name,
            "urn": _urn(opts.parent if opts else None, f"urn:pulumi:{stack}::{project}::", f"{token}::{resource_name}"),
            "adopt": adopt,
            "secret": _secret_names(given),
            "ignore": [snake_case(name) for name in (opts and opts.ignore_changes) or ()],
        }
        outputs = dict.fromkeys(name for name, field in fields.items() if not marker(field, Derived))
        properties = outputs | given | {IDENTITY: identity, CONNECTION: _connection()}
        super().__init__(Provider(kind), resource_name, properties, opts)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> pulumi.Output[Any]: ...


class Environment(_Resource, module="fission", name="Environment"):
    """`pulumi_fission.Environment`, without the plugin."""


class Package(_Resource, module="fission", name="Package"):
    """`pulumi_fission.Package`, without the plugin."""


class Function(_Resource, module="fission", name="Function"):
    """`pulumi_fission.Function`, without the plugin."""


class HTTPTrigger(_Resource, module="fission", name="HTTPTrigger"):
    """`pulumi_fission.HTTPTrigger`, without the plugin."""


class TimeTrigger(_Resource, module="fission", name="TimeTrigger"):
    """`pulumi_fission.TimeTrigger`, without the plugin."""


def _input(value: Any, secret: bool) -> pulumi.Output[Any]:
    output = pulumi.Output.from_input(value).apply(_plain)
    return pulumi.Output.secret(output) if secret else output


def _plain(value: Any) -> Any:
    """Pulumi would send the SDK's argument classes, such as `ResourcesArgs`, under their camel-case names."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if getattr(type(value), "_pulumi_input_type", False):
        value = {name: inner for name, inner in vars(value).items() if inner is not None}
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


async def _secret_names(given: Mapping[str, pulumi.Output[Any]]) -> list[str]:
    return [name for name, value in sorted(given.items()) if await value.is_secret()]


async def _urn(parent: pulumi.Resource | None, start: str, end: str) -> str:
    # Awaited rather than applied, so that it adds no dependency on the parent.
    parent_type = str(await parent.urn.future()).split("::")[2] if parent else "pulumi:pulumi:Stack"
    return start + ("" if parent_type == "pulumi:pulumi:Stack" else f"{parent_type}$") + end


def _connection() -> pulumi.Input[dict[str, Any]]:
    """The stack's `fission:*` settings. They are kept in state, since a destroy or a refresh runs no program."""
    config = pulumi.Config("fission")
    found = {name: config.get_secret(camel_case(name)) for name in Settings.model_fields}
    given = {name: value for name, value in found.items() if value is not None}
    return pulumi.Output.secret(given) if given else {}
