"""Everything that is known about functions which the earlier console, written in Go, made."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from pulumi_fission.core.documents import Json
from pulumi_fission.core.metadata import annotate, annotations_of, labels_of

if TYPE_CHECKING:
    from pulumi_fission.core.packaging import Tree

VARIABLES = "fission-console/env-vars"
SOURCE_TYPE = "fission-console/source-type"
EXPIRES_AT = "expires_at"

_STOCK_IMAGES = ("ghcr.io/fission/", "fission/", "docker.io/fission/")
_WRAPPERS_MANIFEST = re.compile(r'\s*\{\s*"type"\s*:\s*"module"\s*\}\s*')
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_WRAPPER_CALL = re.compile(
    rf"""new Function\(\s*+['"]module['"]\s*+,\s*+(?:['"]\w++['"]\s*+,\s*+){{1,8}}({_STRING}|[\w$]++)\s*+\)"""
)


def made_function(function: Json) -> bool:
    return bool(annotations_of(function).keys() & {EXPIRES_AT, VARIABLES, SOURCE_TYPE})


def made_environment(environment: Json) -> bool:
    """It made one for each language."""
    return labels_of(environment).get("managed-by") == "fission-console"


def is_stock_image(image: str) -> bool:
    """Its Environments have these images, and may lack a builder or have the wrong version."""
    return image.startswith(_STOCK_IMAGES)


def variables(function: Json) -> dict[str, str]:
    """It kept them in an annotation, from where they never reached the handler."""
    try:
        entries = json.loads(annotations_of(function).get(VARIABLES, "{}")).items()
    except (ValueError, AttributeError):
        return {}
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in entries}


def drop_variables(function: Json) -> None:
    annotate(function, VARIABLES, None)


def source_type(function: Json) -> str:
    return "archive" if annotations_of(function).get(SOURCE_TYPE) == "archive" else "code"


def set_source_type(function: Json, given_as: str) -> None:
    annotate(function, SOURCE_TYPE, "archive" if given_as == "archive" else None)


def unwrapped_nodejs(tree: Tree) -> Tree:
    """It wrapped Node.js code in a `main.js` that hands it, as a JSON string, to `new Function("module", ...)`."""
    from pulumi_fission.core.packaging import Tree, decode_text  # Packaging imports this module.
    from pulumi_fission.core.packaging.file import File

    is_wrapper = "main.js" in tree and set(tree.paths) <= {"main.js", "package.json"}
    code = _wrapped_code(decode_text(tree.read("main.js"))) if is_wrapper else None
    if code is None:
        return tree
    files = {**tree.files, "main.js": File.of(code)}
    if "package.json" in files and _WRAPPERS_MANIFEST.fullmatch(decode_text(tree.read("package.json"))):
        del files["package.json"]
    return Tree(files)


def _wrapped_code(wrapper: str) -> bytes | None:
    call = _WRAPPER_CALL.search(wrapper)
    if call and not call[1].startswith('"'):
        call = re.search(rf"\b(?:const|let|var)\s++{re.escape(call[1])}\s*+=\s*+({_STRING})[ \t]*[;\n]", wrapper)
    try:
        return str(json.loads(call[1])).encode() if call else None
    except ValueError:
        return None
