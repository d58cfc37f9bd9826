"""Every field of Fission's CRDs is an argument, or is listed as left to `spec_overrides`."""

from typing import get_args

import pytest

from fission_local import crds
from pulumi_fission.core.kinds import KINDS, App
from pulumi_fission.core.kinds.shape import Shape, spec_markers
from tests.support import CRD_FOLDERS

OBJECT_KINDS = [kind for kind in KINDS.values() if kind is not App]
# Inside a spec's fields, the local cluster's minimal CRDs keep what they do not spell out.
KEEPS_ANY_FIELD = "x-kubernetes-preserve-unknown-fields"


def modelled_paths(shape, prefix=""):
    for name, spec_marker in spec_markers(shape).items():
        pending, inner = [shape.model_fields[name].annotation], None
        while pending:
            annotation = pending.pop()
            inner = annotation if isinstance(annotation, type) and issubclass(annotation, Shape) else inner
            pending += get_args(annotation)
        yield from modelled_paths(inner, f"{prefix}{spec_marker.path}.") if inner else [prefix + spec_marker.path]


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


def specs_of(definitions):
    """{plural: the schema of its spec}"""
    schemas = {crd["spec"]["names"]["plural"]: crd["spec"]["versions"][0]["schema"] for crd in definitions}
    return {plural: schema["openAPIV3Schema"]["properties"]["spec"] for plural, schema in schemas.items()}


def minimal_specs(flavour):
    return specs_of(crds.minimal(modern=flavour != "v1.22.0"))


@pytest.fixture(scope="module")
def schemas():
    """Each flavour's specs, from Fission's files or else from the local cluster's minimal CRDs."""
    return {
        flavour: specs_of(crds.from_folder(folder)) if folder else minimal_specs(flavour)
        for flavour, folder in CRD_FOLDERS.items()
    }


@pytest.mark.parametrize("flavour", CRD_FOLDERS)
@pytest.mark.parametrize("kind", OBJECT_KINDS, ids=lambda kind: kind.__name__)
def test_every_field_is_modelled_or_left_to_overrides(schemas, flavour, kind):
    assert list(unaccounted(schemas[flavour][kind.api.plural], accounted_paths(kind))) == []


# Only Fission's own CRDs can answer these.
if "main" in CRD_FOLDERS:

    @pytest.mark.parametrize("kind", OBJECT_KINDS, ids=lambda kind: kind.__name__)
    def test_every_modelled_field_is_in_some_release(schemas, kind):
        known = [by_plural[kind.api.plural] for by_plural in schemas.values()]
        assert [path for path in accounted_paths(kind) if not any(has_path(schema, path) for schema in known)] == []

    @pytest.mark.parametrize("flavour", ["v1.22.0", "v1.27.0"])
    def test_the_minimal_crds_have_the_fields_of_their_release_and_keep_no_others(schemas, flavour):
        def fields(specs):
            return {plural: (set(spec["properties"]), spec.get(KEEPS_ANY_FIELD)) for plural, spec in specs.items()}

        assert fields(minimal_specs(flavour)) == fields(schemas[flavour])


def test_a_new_field_is_noticed():
    schema = {"properties": {"runtime": {"properties": {"image": {}, "novel": {}}}, "open": {KEEPS_ANY_FIELD: True}}}
    assert list(unaccounted(schema, accounted_paths(KINDS["Environment"]))) == ["runtime.novel", "open"]
