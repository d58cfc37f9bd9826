"""Writes docs/reference.md from the package schema."""

from collections.abc import Collection

from pulumi_fission.casing import snake_case
from pulumi_fission.core.documents import Json
from pulumi_fission.provider.codegen.names import NOTICE, name_in_token, referenced_type

_INTRODUCTION = """# Reference

Every resource, look-up and setting of the Pulumi provider. [provider.md](provider.md) explains how they behave.

Names are spelt as in Python. YAML, TypeScript and `pulumi config` use camelCase: `source_dir` is `sourceDir`.
A resource's token is `fission:index:<Kind>`, its ID is `namespace/name`, and each argument is also an output.
A nested type `X` is passed as a dictionary or as `fission.XArgs`.
"""


def reference_page(schema: Json) -> str:
    resources = {name_in_token(token): spec for token, spec in schema["resources"].items()}
    titles = ["Provider", *resources, "Look-ups", "Nested types"]
    blocks = [f"<!-- {NOTICE} -->", _INTRODUCTION.strip(), " · ".join(map(_link, titles))]

    blocks += ["## Provider", schema["provider"]["description"], _table("Setting", schema["config"]["variables"])]
    for name, spec in resources.items():
        outputs = {key: each for key, each in spec["properties"].items() if key not in spec["inputProperties"]}
        arguments = _table("Argument", spec["inputProperties"], spec["requiredInputs"])
        blocks += [f"## {name}", spec["description"], arguments, _table("Output", outputs)]
    blocks.append("## Look-ups")
    for token, spec in schema["functions"].items():
        function, kind = snake_case(name_in_token(token)), name_in_token(token).removeprefix("get")
        blocks += [
            f"### {function}",
            f"{spec['description']} The result has `id` and every output of {_link(kind)}. "
            f"`{function}_output` takes and returns Pulumi outputs.",
            _table("Argument", spec["inputs"]["properties"], spec["inputs"]["required"]),
        ]

    blocks.append("## Nested types")
    for token, spec in schema["types"].items():
        blocks += [
            f"### {name_in_token(token)}",
            spec["description"],
            _table("Field", spec["properties"], spec["required"]),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(heading: str, properties: Json, required: Collection[str] = ()) -> str:
    rows = []
    for name, each in properties.items():
        notes = {
            "**Required.**": name in required,
            each["description"].replace("|", r"\|").replace("\n", " "): True,
            "A change replaces the object.": each.get("willReplaceOnChanges"),
            "Always stored as a secret.": each.get("secret"),
        }
        rows.append(f"| `{snake_case(name)}` | {_type(each)} | {' '.join(note for note in notes if notes[note])} |")
    return "\n".join([f"| {heading} | Type | Meaning |", "|---|---|---|", *rows]) if rows else ""


def _type(spec: Json) -> str:
    if name := referenced_type(spec):
        return _link(name)
    if "items" in spec:
        return f"list of {_type(spec['items'])}"
    if "additionalProperties" in spec:
        return f"map of {_type(spec['additionalProperties'])}"
    return str(spec.get("type", "any"))


def _link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"
