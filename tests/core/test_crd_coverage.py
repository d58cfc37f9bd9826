"""Every field of Fission's CRDs is an argument, or is listed as left to `spec_overrides`."""

from typing import get_args

import pytest
import yaml

from pulumi_fission.core.kinds import KINDS, App
from pulumi_fission.core.kinds.shape import Shape, places
from tests.support import CRD_FOLDERS

OBJECT_KINDS = [kind for kind in KINDS.values() if kind is not App]
# The local cluster's minimal CRDs keep the fields that they do not spell out.
KEEPS_ANY_FIELD = "x-kubernetes-preserve-unknown-fields"


def modelled_paths(shape, prefix=""):
    for name, place in places(shape).items():
        pending, inner = [shape.model_fields[name].annotation], None
        while pending:
            annotation = pending.pop()
            inner = annotation if isinstance(annotation, type) and issubclass(annotation, Shape) else inner
            pending += get_args(annotation)
        yield from modelled_paths(inner, f"{prefix}{place.path}.") if inner else [prefix + place.path]


def accounted_paths(kind):
    return {*modelled_paths(kind), *kind.computed_paths, *kind.override_paths, *kind.managed_paths}


def unaccounted(schema, accounted, prefix=""):
    for name, field in schema.get("properties", {}).items():
        path, inner = prefix + name, field.get("items", field)
        if path in accounted:
            continue
        if inner.get("properties"):
            yield from unaccounted(inner, accounted, f"{path}.")
        elif not (inner.get(KEEPS_ANY_FIELD) and any(known.startswith(f"{path}.") for known in accounted)):
            yield path


def has_path(schema, path):
    for name in path.split("."):
        schema = schema.get("items", schema).get("properties", {}).get(name)
        if schema is None:
            return False
    return True


@pytest.fixture(scope="module")
def schemas(request):
    """{flavour: {plural: the schema of its spec}}, from Fission's files or else from the local cluster."""

    def definitions(flavour):
        if CRD_FOLDERS[flavour] is None:
            return request.getfixturevalue("clusters")(flavour).list("CustomResourceDefinition")
        files = (CRD_FOLDERS[flavour] / f"fission.io_{kind.api.plural}.yaml" for kind in OBJECT_KINDS)
        return [yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in files]

    return {
        flavour: {
            crd["spec"]["names"]["plural"]: crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][
                "spec"
            ]
            for crd in definitions(flavour)
        }
        for flavour in CRD_FOLDERS
    }


@pytest.mark.parametrize("flavour", CRD_FOLDERS)
@pytest.mark.parametrize("kind", OBJECT_KINDS, ids=lambda kind: kind.__name__)
def test_every_field_is_modelled_or_left_to_overrides(schemas, flavour, kind):
    assert list(unaccounted(schemas[flavour][kind.api.plural], accounted_paths(kind))) == []


@pytest.mark.parametrize("kind", OBJECT_KINDS, ids=lambda kind: kind.__name__)
def test_every_modelled_field_is_in_some_release(schemas, kind):
    known = [by_plural[kind.api.plural] for by_plural in schemas.values()]

    def is_kept(path):
        return any(has_path(schema, path) or schema.get(KEEPS_ANY_FIELD) for schema in known)

    assert [path for path in accounted_paths(kind) if not is_kept(path)] == []


def test_a_new_field_is_noticed():
    schema = {"properties": {"runtime": {"properties": {"image": {}, "novel": {}}}, "open": {KEEPS_ANY_FIELD: True}}}
    assert list(unaccounted(schema, accounted_paths(KINDS["Environment"]))) == ["runtime.novel", "open"]
