"""The source of the Python SDK: a module for each resource, and one each for nested types and look-ups."""

import textwrap
from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter

from pulumi_fission.casing import snake_case
from pulumi_fission.core.documents import Json
from pulumi_fission.provider.codegen.names import NOTICE, name_in_token, referenced_type

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_PATHS = ("sourceDir", "archive", "include", "kubeconfig")
_WIDTH = 112
_IMPORTS = """
from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict, overload

import pulumi
from pulumi import Input, Output

from pulumi_fission._sdk import inputs, outputs, runtime
"""
# A TypedDict sees NotRequired only when its annotations are evaluated.
_EAGER_IMPORTS = _IMPORTS.replace("from __future__ import annotations", "")


def sdk_modules(schema: Json) -> dict[str, str]:
    types = _dependencies_first(schema["types"])
    exported = {
        "inputs": {
            f"{name}{suffix}": write(name, spec) for name, spec in types.items() for suffix, write in _INPUT_FORMS
        },
        "outputs": {name: _result_class(name, spec, prefix="") for name, spec in types.items()},
        "provider": {
            "ProviderArgs": _resource_arguments("Provider", schema["provider"]),
            "Provider": _provider(schema["provider"]),
        },
        "look_ups": {name: text for token, spec in schema["functions"].items() for name, text in _look_up(token, spec)},
    }
    for token, spec in schema["resources"].items():
        name = name_in_token(token)
        exported[snake_case(name)] = {f"{name}Args": _resource_arguments(name, spec), name: _resource(token, spec)}

    modules = {
        module: f'"""{NOTICE}"""\n{_EAGER_IMPORTS if module == "inputs" else _IMPORTS}\n'
        + "\n\n".join(members.values())
        for module, members in exported.items()
    }
    imports = (f"from pulumi_fission._sdk.{module} import {', '.join(members)}" for module, members in exported.items())
    names = [name for members in exported.values() for name in members]
    if len(names) != len(set(names)):
        raise ValueError(f"Two SDK members share a name: {sorted({name for name in names if names.count(name) > 1})}")
    return modules | {"exports": "\n".join([f'"""{NOTICE}"""', *imports, f"__all__ = {names!r}"])}


def _resource(token: str, spec: Json) -> str:
    names = tuple(map(snake_case, spec["properties"]))
    getters = [
        f'''
    @property
    @pulumi.getter(name="{name}")
    def {snake_case(name)}(self) -> Output[{_output_type(each, name in spec["required"], "outputs.")}]:
{_docstring(each["description"], 8)}
        return self._output("{snake_case(name)}")
'''
        for name, each in spec["properties"].items()
    ]
    return f"""class {name_in_token(token)}(runtime.Resource):
{_docstring(spec["description"], 4)}

{_initializer(name_in_token(token), spec)}
    _token = "{token}"
    _outputs = {names!r}
{"".join(getters)}"""


def _provider(spec: Json) -> str:
    heading = f"class Provider(runtime.ProviderResource):\n{_docstring(spec['description'], 4)}"
    return f"{heading}\n\n{_initializer('Provider', spec)}"


def _resource_arguments(name: str, spec: Json) -> str:
    properties, required = spec["inputProperties"], spec.get("requiredInputs", ())

    def field(key: str, each: Json) -> str:
        return _parameter(key, _argument_type(key, each), key in required)

    described = {"description": f"The arguments of `{name}`, as one object.", "properties": properties}
    decorator = f"@runtime.resource_arguments({', '.join(_nested(properties, 'inputs.'))})"
    return f"{decorator}\n{_class(f'{name}Args', described, field)}"


def _initializer(resource: str, spec: Json) -> str:
    properties, required = spec["inputProperties"], spec.get("requiredInputs", ())
    parameters = [_parameter(name, _argument_type(name, each), name in required) for name, each in properties.items()]
    explained = {
        "resource_name": "The resource's name in the Pulumi program.",
        "opts": "Pulumi's resource options.",
    } | {snake_case(name): each["description"] for name, each in properties.items()}
    as_object = f"args: {resource}Args" + ("" if required else " | None = None")
    description = f"{spec['description']}\n\nGive the arguments as keywords, or as one `{resource}Args` before `opts`."
    return f"""    @overload
    def __init__(
        self, resource_name: str, opts: pulumi.ResourceOptions | None = None, *, {", ".join(parameters)},
    ) -> None: ...

    @overload
    def __init__(self, resource_name: str, {as_object}, opts: pulumi.ResourceOptions | None = None) -> None: ...

    def __init__(self, resource_name: str, *positional: Any, **keywords: Any) -> None:
{_docstring(description, 8, explained)}
        self._register(resource_name, *runtime.options_and_arguments({resource}Args, positional, keywords))

    _arguments = {resource}Args
"""


def _argument_type(name: str, spec: Json) -> str:
    annotation = _input_type(spec, "inputs.")
    return annotation.replace("Input[str]", "Input[str | os.PathLike[str]]") if name in _PATHS else annotation


def _argument_class(name: str, spec: Json) -> str:
    def field(key: str, each: Json) -> str:
        return _parameter(key, _input_type(each, ""), key in spec["required"])

    return f"@runtime.argument_type({', '.join(_nested(spec['properties'], ''))})\n{_class(f'{name}Args', spec, field)}"


def _argument_dict(name: str, spec: Json) -> str:
    def field(key: str, each: Json) -> str:
        annotation = _input_type(each, "")
        return f"{snake_case(key)}: {annotation if key in spec['required'] else f'NotRequired[{annotation} | None]'}"

    return _class(f"{name}ArgsDict(TypedDict)", spec, field)


_INPUT_FORMS = (("Args", _argument_class), ("ArgsDict", _argument_dict))


def _result_class(name: str, spec: Json, prefix: str) -> str:
    """A dict as well, so that one resource's output can be exported, or be another's argument."""

    def field(key: str, each: Json) -> str:
        return f"{snake_case(key)}: {_output_type(each, key in spec['required'], prefix)}"

    return "@runtime.result_type\n" + _class(f"{name}(dict[str, Any])", spec, field)


def _look_up(token: str, spec: Json) -> Iterable[tuple[str, str]]:
    function = snake_case(name_in_token(token))
    result = f"G{name_in_token(token)[1:]}Result"
    yield result, _result_class(result, spec["outputs"] | {"description": f"What `{function}` found."}, "outputs.")

    properties, required = spec["inputs"]["properties"], spec["inputs"]["required"]
    explained = {snake_case(name): each["description"] for name, each in properties.items()}
    passed = ", ".join(f"{name}={snake_case(name)}" for name in properties)
    for suffix, returned, taken in (("", result, "{}"), ("_output", f"Output[{result}]", "Input[{}]")):
        parameters = ", ".join(
            _parameter(name, taken.format(_SCALARS[each["type"]]), name in required)
            for name, each in properties.items()
        )
        yield (
            function + suffix,
            f"""def {function}{suffix}({parameters}, opts: pulumi.InvokeOptions | None = None) -> {returned}:
{_docstring(spec["description"], 4, explained)}
    return runtime.look_up{suffix}("{token}", {result}, opts, {passed})
""",
        )


def _class(heading: str, spec: Json, field: Callable[[str, Json], str]) -> str:
    fields = (
        f"    {field(key, each)}\n{_docstring(each['description'], 4)}" for key, each in spec["properties"].items()
    )
    return f"class {heading}:\n{_docstring(spec['description'], 4)}\n\n" + "\n".join(fields) + "\n"


def _parameter(name: str, annotation: str, required: bool) -> str:
    return f"{snake_case(name)}: {annotation}" + ("" if required else " | None = None")


def _annotation(spec: Json, of_object: Callable[[str], str], wrap: str = "{}") -> str:
    if name := referenced_type(spec):
        return wrap.format(of_object(name))
    match spec.get("type"):
        case None:
            return "Any"
        case "array":
            return wrap.format(f"Sequence[{_annotation(spec['items'], of_object, wrap)}]")
        case "object":
            return wrap.format(f"Mapping[str, {_annotation(spec['additionalProperties'], of_object, wrap)}]")
        case scalar:
            return wrap.format(_SCALARS[scalar])


def _input_type(spec: Json, prefix: str) -> str:
    return _annotation(spec, lambda name: f"{prefix}{name}Args | {prefix}{name}ArgsDict", "Input[{}]")


def _output_type(spec: Json, required: bool, prefix: str) -> str:
    annotation = _annotation(spec, lambda name: prefix + name)
    return annotation if required or annotation == "Any" else f"{annotation} | None"


def _nested(properties: Json, prefix: str) -> list[str]:
    return [
        f"{snake_case(name)}={_annotation(each, lambda inner: f'{prefix}{inner}Args')}"
        for name, each in properties.items()
        if _innermost_type(each)
    ]


def _innermost_type(spec: Json) -> str | None:
    inner = spec.get("items") or spec.get("additionalProperties")
    return _innermost_type(inner) if inner else referenced_type(spec)


def _dependencies_first(types: Json) -> dict[str, Json]:
    by_name = {name_in_token(token): spec for token, spec in types.items()}
    uses = {name: [*filter(None, map(_innermost_type, spec["properties"].values()))] for name, spec in by_name.items()}
    return {name: by_name[name] for name in TopologicalSorter(uses).static_order()}


def _docstring(text: str, indent: int, parameters: dict[str, str] | None = None) -> str:
    def filled(paragraph: str, hanging: str = "") -> str:
        escaped = paragraph.replace("\\", "\\\\").replace('"""', r"\"\"\"")
        return textwrap.fill(escaped, _WIDTH - indent, subsequent_indent=hanging, break_on_hyphens=False)

    blocks = [filled(paragraph) for paragraph in text.split("\n\n")]
    if parameters:
        blocks.append("\n".join(filled(f":param {name}: {about}", "    ") for name, about in parameters.items()))
    body = "\n\n".join(blocks)
    return textwrap.indent(f'"""{body}\n"""' if "\n" in body or body.endswith('"') else f'"""{body}"""', " " * indent)
