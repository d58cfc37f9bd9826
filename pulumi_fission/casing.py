"""Converts names between Python's snake_case and Pulumi's camelCase.

Pydantic's converters are not used: the SDK does not load pydantic, and its `to_snake` turns `s3` into `s_3`.
"""

import re


def camel_case(name: str) -> str:
    return re.sub("_(.)", lambda letter: letter[1].upper(), name)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
