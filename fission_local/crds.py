"""The CRDs that a cluster is created with: Fission's own from a folder, or minimal ones.

The minimal ones keep the validation rules that a client's mistakes are likely to break.
"""

from pathlib import Path

import yaml

from fission_local.config import Config, Json
from fission_local.errors import LocalError

_DNS_LABEL = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"]
_ROUTER_PATHS = "['/router-healthz', '/readyz', '/_version', '/auth/login']"
_SHORT_NAMES = {"Function": ["fn"], "Package": ["pkg"], "FissionTenant": ["ftenant"]}
_STATUS_IN_MAIN_RESOURCE_ON_1_22 = ("Package", "CanaryConfig", "MessageQueueTrigger")
_NEWER_KEYWORDS = ("x-kubernetes-validations", "enum", "pattern", "maxLength", "minimum", "maximum")
# The rest of each spec. Only their names are checked.
_OTHER_FIELDS = {
    "Environment": "allowAccessToExternalNetwork allowedFunctionsPerContainer imagepullsecret resources",
    "Function": "concurrency onceOnly requestsPerPod resources retainPods",
    "HTTPTrigger": "createingress host ingressconfig keepPrefix",
    "MessageQueueTrigger": "contentType cooldownPeriod errorTopic maxReplicaCount maxRetries messageQueueType metadata "
    "minReplicaCount mqtkind podspec pollingInterval respTopic secret",
    "KubernetesWatchTrigger": "labelselector",
    "CanaryConfig": "duration failureType failurethreshold weightincrement",
    "FissionTenant": "builderNamespace functionNamespace",
}
_KEEPS_ANY_FIELD = "x-kubernetes-preserve-unknown-fields"
_STRING: Json = {"type": "string"}
_INTEGER: Json = {"type": "integer"}
_BOOLEAN: Json = {"type": "boolean"}
_NAME: Json = {"type": "string", "pattern": _DNS_LABEL, "maxLength": 63}


def definitions(config: Config) -> list[Json]:
    return from_folder(Path(config.crds)) if config.crds else minimal(config.modern)


def from_folder(folder: Path) -> list[Json]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    found: list[Json] = []
    for path in _files(folder):
        try:
            documents = list(yaml.load_all(path.read_bytes(), loader))
        except yaml.YAMLError as error:
            raise LocalError(f"{path} is not YAML: {error}") from None
        found += [d for d in documents if isinstance(d, dict) and d.get("kind") == "CustomResourceDefinition"]
    if not any(crd["metadata"]["name"] == "functions.fission.io" for crd in found):
        raise _missing_crds_error(folder)
    return found


def version_of(folder: Path) -> str:
    """The Fission version that these CRDs belong to. FissionTenant was added in 1.27."""
    return "1.27" if any(b"fissiontenants.fission.io" in path.read_bytes() for path in _files(folder)) else "1.22"


def _files(folder: Path) -> list[Path]:
    if files := sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")]):
        return files
    raise _missing_crds_error(folder)


def _missing_crds_error(folder: Path) -> LocalError:
    return LocalError(f"{folder} does not hold Fission's CRDs. Give --crds the folder crds/v1 of Fission's source.")


def minimal(modern: bool) -> list[Json]:
    specs = {
        "Environment": _environment(),
        "Package": _package(modern),
        "Function": _function(modern),
        "HTTPTrigger": _http_trigger(modern),
        "TimeTrigger": _object(
            ["cron", "functionref"],
            cron=_STRING,
            functionref=_function_reference(),
            method=_STRING | {"default": "POST"},
            subpath=_STRING | {"default": "/"},
        ),
        "MessageQueueTrigger": _object(["topic"], topic=_STRING, functionref=_function_reference()),
        "KubernetesWatchTrigger": _watch_trigger(),
        "CanaryConfig": _object(
            ["trigger", "newfunction", "oldfunction"], trigger=_STRING, newfunction=_STRING, oldfunction=_STRING
        ),
    }
    if modern:
        namespace = _NAME | _rules(("self == oldSelf", "spec.namespace is immutable"))
        specs["FissionTenant"] = _object(["namespace"], namespace=namespace)
    return [_definition(kind, _with_known_fields(kind, spec), modern) for kind, spec in specs.items()]


def _with_known_fields(kind: str, spec: Json) -> Json:
    """The spec's schema with every field named, and no others allowed.

    Clients learn what a release can do from the fields of its specs.
    """
    others = {name: {_KEEPS_ANY_FIELD: True} for name in _OTHER_FIELDS.get(kind, "").split()}
    keywords = {keyword: value for keyword, value in spec.items() if keyword != _KEEPS_ANY_FIELD}
    return keywords | {"properties": spec["properties"] | others}


def _definition(kind: str, spec: Json, modern: bool) -> Json:
    status = _object()
    if kind == "Package":
        states = ["", "pending", "running", "succeeded", "failed", "none"]
        status = _object(buildstatus=_STRING | {"default": "pending", "enum": states})
    required = ["spec", "status"] if kind == "CanaryConfig" and not modern else ["spec"]
    schema = {"type": "object", "required": required, "properties": {"spec": spec, "status": status}}
    version: Json = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema if modern else _as_on_1_22(schema)},
    }
    if modern or kind not in _STATUS_IN_MAIN_RESOURCE_ON_1_22:
        version["subresources"] = {"status": {}}
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.fission.io"},
        "spec": {
            "group": "fission.io",
            "scope": "Cluster" if kind == "FissionTenant" else "Namespaced",
            "names": {"kind": kind, "plural": plural, "shortNames": _SHORT_NAMES.get(kind, [])},
            "versions": [version],
        },
    }


def _as_on_1_22(schema: Json) -> Json:
    """The schema without its rules for values, which 1.22 checks in its webhook."""
    kept = {keyword: value for keyword, value in schema.items() if keyword not in _NEWER_KEYWORDS}
    if "properties" in kept:
        kept["properties"] = {name: _as_on_1_22(field) for name, field in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = _as_on_1_22(kept["items"])
    return kept


def _object(required: list[str] | None = None, /, **properties: Json) -> Json:
    schema: Json = {"type": "object", _KEEPS_ANY_FIELD: True}
    return schema | ({"required": required} if required else {}) | ({"properties": properties} if properties else {})


def _rules(*rules: tuple[str, str]) -> Json:
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in rules]}


def _environment_reference(modern: bool) -> Json:
    return _object(["namespace"] if modern else ["name", "namespace"], name=_NAME, namespace=_STRING)


def _function_reference() -> Json:
    rule = f"self.type != 'name' || (self.name.size() <= 63 && self.name.matches('{_DNS_LABEL}'))"
    kind = _STRING | {"enum": ["name", "function-weights"]}
    return _object(["name", "type"], name=_STRING, type=kind) | _rules((rule, "functionref.name must be a DNS label"))


def _environment() -> Json:
    pod = {"container": _object(["name"], name=_STRING), "podspec": _pod_spec()}
    version = _INTEGER | {"minimum": 1, "maximum": 3} | _rules(("self == oldSelf", "spec.version is immutable"))
    return _object(
        ["runtime", "version"],
        version=version,
        runtime=_object(["image"], image=_STRING, **pod),
        builder=_object(image=_STRING, command=_STRING, **pod),
        poolsize=_INTEGER | {"minimum": 0},
        terminationGracePeriod=_INTEGER | {"minimum": 0},
        keeparchive=_BOOLEAN,
    )


def _pod_spec() -> Json:
    return _object(["containers"], containers={"type": "array", "items": _object(["name"], name=_STRING)})


def _package(modern: bool) -> Json:
    checksum_rule = (
        "((!has(self.type) || self.type == '') && (!has(self.sum) || self.sum == '')) || self.type == 'sha256'"
    )
    archive = _object(
        type=_STRING | {"enum": ["", "literal", "url", "oci"]},
        literal=_STRING | {"format": "byte"},
        url=_STRING,
        checksum=_object(type=_STRING, sum=_STRING) | _rules((checksum_rule, "the checksum's type must be sha256")),
        **({"oci": _object(["image"], image=_STRING)} if modern else {}),
    )
    environment = _environment_reference(modern)
    return _object(["environment"], environment=environment, source=archive, deployment=archive, buildcmd=_STRING)


def _function(modern: bool) -> Json:
    scaled = "has(self.ExecutorType) && self.ExecutorType in ['newdeploy', 'container']"
    scales = "has(self.MaxScale) && self.MaxScale > 0 && (!has(self.MinScale) || self.MinScale <= self.MaxScale)"
    execution = _object(
        ExecutorType=_STRING | {"enum": ["", "poolmgr", "newdeploy", "container"]}, MinScale=_INTEGER, MaxScale=_INTEGER
    ) | _rules((f"!({scaled}) || ({scales})", "maximum scale must be greater than 0, and not below minimum scale"))
    mounts = {"type": "array", "nullable": True, "items": _object(["name", "namespace"], name=_NAME, namespace=_STRING)}
    protocol = _STRING | {"default": "auto", "enum": ["auto", "sse", "chunked", "websocket"]}
    return _object(
        ["InvokeStrategy", "environment", "package"],
        InvokeStrategy=_object(StrategyType=_STRING | {"enum": ["", "execution"]}, ExecutionStrategy=execution),
        environment=_environment_reference(modern),
        package=_object(packageref=_object(name=_NAME, namespace=_STRING, resourceversion=_STRING)),
        secrets=mounts,
        configmaps=mounts,
        podspec=_pod_spec(),
        functionTimeout=_INTEGER,
        idletimeout=_INTEGER,
        **({"streaming": _object(protocol=protocol), "tool": _object()} if modern else {}),
    )


def _http_trigger(modern: bool) -> Json:
    def valid_path(field: str) -> tuple[str, str]:
        path = f"self.{field}"
        rule = (
            f"{path} == '' || ({path}.startsWith('/') && {path} != '/' && !{path}.matches('(^|/)[.][.](/|$)')"
            f" && !({path} in {_ROUTER_PATHS}) && !{path}.startsWith('/fission-function/'))"
        )
        return rule, f"{field} must start with '/', hold no '..', and be neither '/' nor one of the router's own paths"

    prefix_rule, prefix_message = valid_path("prefix")
    return _object(
        ["functionref"],
        functionref=_function_reference(),
        relativeurl=_STRING,
        prefix=_STRING,
        method=_STRING | {"enum": ["", *_METHODS]},
        methods={"type": "array", "items": _STRING | {"enum": _METHODS}},
        **({"routeConfig": _object(["provider"], provider=_STRING), "corsConfig": _object()} if modern else {}),
    ) | _rules(
        # As in Fission, `relativeurl` is read unguarded: a trigger that omits it is refused.
        ("self.relativeurl != '' || (has(self.prefix) && self.prefix != '')", "relativeurl or prefix must be set"),
        valid_path("relativeurl"),
        (f"!has(self.prefix) || {prefix_rule}", prefix_message),
    )


def _watch_trigger() -> Json:
    rule = "self.upperAscii() in ['POD', 'SERVICE', 'REPLICATIONCONTROLLER', 'JOB']"
    kind = _STRING | _rules((rule, "type must be pod, service, replicationcontroller or job"))
    return _object(["functionref", "namespace", "type"], functionref=_function_reference(), namespace=_NAME, type=kind)
