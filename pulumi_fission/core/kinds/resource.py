"""The base class of every kind, with the common arguments and the conversion to and from a Kubernetes object."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from pulumi_fission.core import ownership
from pulumi_fission.core.changes import Change, compare
from pulumi_fission.core.cluster.apis import Api
from pulumi_fission.core.documents import (
    Json,
    apply_changes,
    apply_metadata_changes,
    at,
    drop,
    equivalent,
    extra_fields,
    merged,
    normalized,
    restricted_to,
)
from pulumi_fission.core.kinds.fields import Output, Replaces, Spec, is_argument, marker
from pulumi_fission.core.kinds.rules import LabelValue, MetadataKey, Name, Quantity
from pulumi_fission.core.kinds.shape import Shape, defaults, spec_markers
from pulumi_fission.core.metadata import is_reserved_key
from pulumi_fission.core.renamed import renamed_argument, renamed_attribute
from pulumi_fission.core.values import UNKNOWN, Problem, Values, is_known


class Resources(Shape):
    """CPU and memory, as Kubernetes spells them."""

    requests: Annotated[dict[str, Quantity] | None, Spec("requests")] = Field(
        None, description='What is reserved, such as `{"cpu": "100m", "memory": "64Mi"}`.'
    )
    limits: Annotated[dict[str, Quantity] | None, Spec("limits")] = Field(
        None, description="The most that may be used."
    )


class Resource(Shape):
    """The base of every kind: a Pulumi resource that is one Fission object, or for an App several.

    A kind sets `api` and declares its fields. It overrides the hooks that it needs. A check calls `complete`,
    `problems`, `name_problems`, `derive`, `infer` and `warnings`. A diff calls `changes_from` and `repairs_from`. A
    create writes `manifest`, an update calls `amend`, and a read calls `observe`.
    """

    api: ClassVar[Api]
    # Paths in `spec` that to_spec() computes, and those that only `spec_overrides` can set: see test_crd_coverage.py.
    computed_paths: ClassVar[tuple[str, ...]] = ()
    override_paths: ClassVar[tuple[str, ...]] = ()
    # Paths in `spec` that are not arguments, because Fission or the deploy writes them.
    managed_paths: ClassVar[tuple[str, ...]] = ()
    # The status condition with which Fission, from 1.24, reports that the object is in use.
    ready_condition: ClassVar[str | None] = None

    name: Annotated[Name, Replaces()] = Field("", description="The object's name. Defaults to the resource's name.")
    namespace: Annotated[Name, Replaces()] = Field("", description="The namespace. Defaults to the provider's.")
    labels: dict[MetadataKey, LabelValue] | None = Field(None, description="Labels. Those that others add are kept.")
    annotations: dict[MetadataKey, str] | None = Field(None, description="Annotations. Those that others add are kept.")
    spec_overrides: dict[str, Any] | None = Field(
        None, description="Merged over the object's `spec`, in the CRD's own spelling, for fields with no argument."
    )
    uid: Annotated[str | None, Output()] = Field(None, description="The object's Kubernetes UID.")
    owner: Annotated[str | None, Output()] = Field(
        None, description="The annotation that shows that the object belongs to this resource."
    )

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def title(self) -> str:
        kind = type(self).__name__
        return f"{kind} {self.id}" if is_known(self.namespace, self.name) else kind

    def complete(self) -> None:
        """Fill in the defaults that depend on other fields. Any field may be UNKNOWN."""

    def problems(self) -> Iterator[Problem]:
        """What is wrong with the combination of fields. Any field may be UNKNOWN."""
        return iter(())

    def name_problems(self) -> Iterator[str]:
        """Why Fission could not make what it names after this object. One that exists already only gets a warning."""
        return iter(())

    def warnings(self) -> Iterator[str]:
        """Warnings about arguments that are allowed, but unsafe or without effect. Any field may be UNKNOWN."""
        return iter(())

    def derive(self) -> None:
        """Fill in the Derived fields. Blocks, and raises InvalidInput. Any field may be UNKNOWN."""

    def infer(self, given: Collection[str]) -> None:
        """Fill in the arguments that were not `given` and whose defaults depend on the Derived fields."""

    def given(self, *names: str) -> list[str]:
        """Those of the named fields whose values are known and not None."""
        return [name for name in names if getattr(self, name) is not None and is_known(getattr(self, name))]

    def has_same(self, other: Self, *names: str) -> bool:
        """Whether both resources have equal values in all of these fields."""
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def non_default(self, *names: str) -> list[str]:
        """Those of the named fields whose values are known, and are not the default, a zero or an empty value."""
        values, default = self.values(), defaults(type(self))
        return [
            name
            for name in names
            if is_known(value := values.get(name)) and value != default.get(name) and normalized(value) is not None
        ]

    def effective_value(self, name: str) -> Any:
        """The field's value, or UNKNOWN if `spec_overrides` may replace it."""
        spec_marker = spec_markers(type(self))[name]
        is_own = is_known(self.spec_overrides) and at(self.spec_overrides, spec_marker.path) is None
        return getattr(self, name) if is_own else UNKNOWN

    def no_effect(self, names: Sequence[str], when: str, remedy: str) -> Iterator[str]:
        """One warning for all of `names`, if there are any. It quotes no value, since any may be a secret."""
        if names:
            subject = f"{', '.join(names[:-1])} and {names[-1]} have" if names[1:] else f"{names[0]} has"
            yield f"{self.title}: {subject} no effect {when}. {remedy}"

    def at_most_one(self, *names: str) -> Iterator[Problem]:
        if len(given := self.given(*names)) > 1:
            yield Problem(given[1], f"cannot be given together with {given[0]}")

    def exactly_one(self, *names: str) -> Iterator[Problem]:
        yield from self.at_most_one(*names)
        if all(getattr(self, name) is None for name in names):
            yield Problem(names[0], f"give one of {', '.join(names)}")

    def changes_from(self, old: Self, ignore: Collection[str] = ()) -> list[Change]:
        """The arguments that differ from those of `old`, apart from the ones named in `ignore`."""
        before, after = old.values(), self.values()
        return [
            change
            for name, field in type(self).model_fields.items()
            if is_argument(field) and name not in ignore
            for change in compare((name,), before.get(name), after.get(name), marker(field, Replaces) is not None)
        ]

    def repairs_from(self, old: Self, ignore: Collection[str], warn: Callable[[str], None]) -> list[Change]:
        """Updates that no argument asks for, but that fix a defect in `old`.

        Calls `warn` for one that cannot be fixed.
        """
        return []

    def lasting_outputs(self, old: Self) -> tuple[str, ...]:
        """The outputs that an update from `old` leaves as they are."""
        return ("uid", "owner")

    def arguments(self) -> Values:
        """The arguments that a program needs to describe this resource: those that differ from their defaults."""
        fields, default = type(self).model_fields, defaults(type(self))
        values = self.values().items()
        return {name: value for name, value in values if is_argument(fields[name]) and value != default.get(name)}

    def full_spec(self) -> Json:
        return merged(self.to_spec(), self.spec_overrides or {})

    @renamed_argument("mark", "owner_annotation")
    def manifest(self, owner_annotation: str) -> Json:
        """The metadata and spec with which to create the object."""
        metadata = {
            "name": self.name,
            "namespace": self.namespace,
            "labels": dict(self.labels or {}),
            "annotations": (self.annotations or {}) | {ownership.OWNER: owner_annotation},
        }
        return {"metadata": metadata, "spec": self.full_spec()}

    def amend(self, live: Json, old: Self) -> None:
        """Write into the object `live` the arguments that changed since `old`, and nothing else."""
        apply_changes(live.setdefault("spec", {}), old.full_spec(), self.full_spec())
        apply_metadata_changes(live["metadata"], old.values(), self.values())

    @classmethod
    def observe(cls, obj: Json, old: Self | None = None) -> Self:
        """Read a live object into a model.

        If `old` is given, report only the labels, annotations and overrides that it sets, and keep its form of a value
        that means the same (`1000m` for `1`). Otherwise, fields that have no argument go into `spec_overrides`.
        """
        metadata, spec = obj["metadata"], copy.deepcopy(obj.get("spec") or {})
        values: Values = {"name": metadata["name"], "namespace": metadata["namespace"], "uid": metadata.get("uid")}
        for key in ("labels", "annotations"):
            entries = metadata.get(key) or {}
            tracked = (getattr(old, key) or {}) if old else [name for name in entries if not is_reserved_key(name)]
            values[key] = {name: entries[name] for name in tracked if name in entries} or None
        if old is None:
            observed = cls.load(values | cls.from_spec(spec) | {"owner": ownership.annotation_of(obj)})
            observed.read_unmarked_fields(spec, None)
            for path in cls.managed_paths:
                drop(spec, path)
            observed.spec_overrides = extra_fields(spec, observed.to_spec()) or None
            return observed
        if old.spec_overrides:
            values["spec_overrides"] = restricted_to(spec, old.spec_overrides)
            apply_changes(spec, old.full_spec(), old.to_spec())  # An overridden argument has not drifted.
        observed = cls.load(values | cls.from_spec(spec) | {"owner": old.owner})
        observed.read_unmarked_fields(spec, old)
        before, after = old.values(), observed.values()
        for name, field in cls.model_fields.items():
            if is_argument(field) and equivalent(before.get(name), after.get(name)):
                setattr(observed, name, getattr(old, name))
        return observed

    def read_unmarked_fields(self, spec: Json, old: Self | None) -> None:
        """Read from `spec` the fields that have no `Spec` marker. It is the inverse of an override of `to_spec`."""

    chosen = renamed_attribute("non_default")
    in_effect = renamed_attribute("effective_value")
    refine = renamed_attribute("read_unmarked_fields")

    def reference(self, name: str | None) -> Json:
        # Fission's controllers do not default an empty namespace, so it is always given.
        return {"name": name, "namespace": self.namespace} if name else {"namespace": ""}


class Trigger(Resource):
    """A resource that calls a Function."""

    computed_paths = ("functionref.type",)
    override_paths: ClassVar[tuple[str, ...]] = (
        "functionref.functionweights",
        "functionref.alias",
        "functionref.version",
    )

    function: Annotated[Name, Spec("functionref.name")] = Field(description="The Function to call.")

    def to_spec(self) -> Json:
        return merged(super().to_spec(), {"functionref": {"type": "name"}})
