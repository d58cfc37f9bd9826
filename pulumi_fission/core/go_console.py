"""Recognises the Functions and Environments that the earlier console, written in Go, made, and reads their annotations.

Its wrapper around Node.js code is removed in packaging/languages/nodejs_wrapper.py.
"""

import json

from pulumi_fission.core.documents import Json
from pulumi_fission.core.metadata import annotate, annotations_of, labels_of

VARIABLES = "fission-console/env-vars"
SOURCE_TYPE = "fission-console/source-type"
EXPIRES_AT = "expires_at"

_STOCK_IMAGES = ("ghcr.io/fission/", "fission/", "docker.io/fission/")


def made_function(function: Json) -> bool:
    """Whether the Go console made this Function."""
    return bool(annotations_of(function).keys() & {EXPIRES_AT, VARIABLES, SOURCE_TYPE})


def made_environment(environment: Json) -> bool:
    """Whether the Go console made this Environment. It made one for each language."""
    return labels_of(environment).get("managed-by") == "fission-console"


def is_stock_image(image: str) -> bool:
    """Whether this is one of Fission's own images.

    The Go console's Environments have these, and may lack a builder or have the wrong version.
    """
    return image.startswith(_STOCK_IMAGES)


def variables(function: Json) -> dict[str, str]:
    """A Function's variables. The Go console kept them in an annotation, so they never reached the handler."""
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
