"""The base classes and decorators of the generated SDK. They tell Pulumi its properties' names and nested types."""

import copy
import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar, dataclass_transform

import pulumi

from pulumi_fission._sdk import launcher
from pulumi_fission.casing import camel_case

T = TypeVar("T")
Options = TypeVar("Options", pulumi.ResourceOptions, pulumi.InvokeOptions)


def with_text_paths(value: Any) -> Any:
    """Pulumi cannot send a `pathlib.Path`."""
    if isinstance(value, pulumi.Output):
        return value.apply(with_text_paths)
    if type(value) is dict:
        return {
            os.fspath(key) if isinstance(key, os.PathLike) else key: with_text_paths(inner)
            for key, inner in value.items()
        }
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@dataclass_transform(kw_only_default=True)
def argument_type(**nested: Any) -> Callable[[type[T]], type[T]]:
    """Make a Pulumi input type of an annotated class. `nested` gives the type of each field that holds further ones."""

    def decorate(cls: type[T]) -> type[T]:
        # The annotations are for type checkers. Pulumi cannot read a union of a class and its dict form.
        cls.__annotations__ = {name: nested.get(name, Any) for name in inspect.get_annotations(cls)}
        return pulumi.input_type(_with_properties(cls))

    return decorate


@dataclass_transform(kw_only_default=True)
def result_type(cls: type[T]) -> type[T]:
    """Make a Pulumi output type of an annotated class."""
    return pulumi.output_type(_with_properties(cls))


@dataclass_transform(kw_only_default=True)
def resource_arguments(**nested: Any) -> Callable[[type[T]], type[T]]:
    """As `argument_type`, for all of a resource's arguments. A field with no default is required."""

    def decorate(cls: type[T]) -> type[T]:
        names = list(inspect.get_annotations(cls))
        required = [name for name in names if not hasattr(cls, name)]
        # Pulumi wants the required ones first.
        cls.__annotations__ = {name: nested.get(name, Any) for name in [*required, *names]}
        _with_properties(cls)
        for name in required:
            setattr(cls, name, pulumi.property(camel_case(name)))
        pulumi.input_type(cls)
        cls.__init__.__qualname__ = cls.__name__  # for the TypeError about a missing or unknown argument
        return cls

    return decorate


def options_and_arguments(
    arguments_type: type, positional: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[pulumi.ResourceOptions | None, Mapping[str, Any]]:
    """Read what follows a resource's name, which is `opts, **arguments` or `args, opts`."""
    name = arguments_type.__name__
    usage = f"{name.removesuffix('Args')} takes (resource_name, opts, **arguments) or (resource_name, {name}, opts)"
    given, keywords = list(positional), dict(keywords)
    args = None
    if given and (isinstance(given[0], arguments_type) or len(given) > 1):
        args = given.pop(0)
    # Function has an argument of its own named `args`.
    elif isinstance(keywords.get("args"), arguments_type) or not hasattr(arguments_type, "args"):
        args = keywords.pop("args", None)
    if (opts := keywords.pop("opts", None)) is not None:
        given = [*(each for each in given if each is not None), opts]
    opts = given.pop() if given else None

    if given:
        raise TypeError(f"{usage}, but got too many arguments.")
    for value, expected in ((args, arguments_type), (opts, pulumi.ResourceOptions)):
        if value is not None and not isinstance(value, expected):
            raise TypeError(f"{usage}, but got a {type(value).__name__}.")
    if args is not None and keywords:
        raise TypeError(f"{usage}, but got both {name} and {', '.join(keywords)}.")
    return opts, vars(arguments_type(**keywords) if args is None else args)


class Resource(pulumi.CustomResource):
    """The base of every generated resource class."""

    _token: str
    _arguments: type
    _outputs: tuple[str, ...]

    def _register(self, resource_name: str, opts: pulumi.ResourceOptions | None, given: Mapping[str, Any]) -> None:
        properties: Any = object.__new__(self._arguments)
        vars(properties).update({name: with_text_paths(given.get(name)) for name in self._outputs})
        super().__init__(self._token, resource_name, properties, _prepare(opts or pulumi.ResourceOptions()))

    def _output(self, name: str) -> pulumi.Output[Any]:
        output: pulumi.Output[Any] = vars(self)[name]
        return output

    @classmethod
    def get(cls, resource_name: str, id: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None) -> Self:
        """Read an existing object by its ID, `namespace/name`, without managing it."""
        resource = cls.__new__(cls)
        resource._register(resource_name, pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(id=id)), {})
        return resource


class ProviderResource(pulumi.ProviderResource):
    """The base of the generated `Provider`."""

    _arguments: type

    def _register(self, resource_name: str, opts: pulumi.ResourceOptions | None, given: Mapping[str, Any]) -> None:
        properties = self._arguments(
            **{name: with_text_paths(given.get(name)) for name in inspect.get_annotations(self._arguments)}
        )
        super().__init__("fission", resource_name, properties, _prepare(opts or pulumi.ResourceOptions()))


def look_up(token: str, result: type[T], opts: pulumi.InvokeOptions | None, **arguments: Any) -> T:
    found: T = pulumi.runtime.invoke(token, arguments, _prepare(opts or pulumi.InvokeOptions()), typ=result).value
    return found


def look_up_output(
    token: str, result: type[T], opts: pulumi.InvokeOptions | None, **arguments: Any
) -> pulumi.Output[T]:
    return pulumi.runtime.invoke_output(token, arguments, _prepare(opts or pulumi.InvokeOptions()), typ=result)


def _with_properties(cls: type[T]) -> type[T]:
    for name in inspect.get_annotations(cls):
        setattr(cls, name, pulumi.property(camel_case(name), default=None))
    return cls


def _prepare(opts: Options) -> Options:
    """No plugin version is asked for: state that named one would need that plugin for ever."""
    _ensure_plugin()
    opts = copy.copy(opts)
    opts.plugin_download_url = opts.plugin_download_url or launcher.NO_DOWNLOAD
    return opts


@functools.cache
def _ensure_plugin() -> None:
    """Do what Pulumi does for other providers, which is to install a missing plugin."""
    under_test = isinstance(pulumi.runtime.settings.get_monitor(), pulumi.runtime.mocks.MockMonitor | None)
    if under_test or launcher.is_installed():
        return
    try:
        launcher.install()
    except OSError as error:
        if launcher.is_on_path():  # The virtualenv may be active after all.
            return
        raise pulumi.RunError(
            f"The Fission plugin is not installed, and {launcher.plugins_dir()} cannot be written: {error.strerror}. "
            "Activate the virtualenv, or set PULUMI_HOME to a writable folder and run pulumi-fission install."
        ) from None
