"""Writes the files of the console's Helm chart that come from its code: the RBAC, and the names of the settings."""

from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import SecretStr

from console_api import rbac
from console_api.settings import ConsoleSettings
from pulumi_fission.core.documents import Json

CHART = Path(__file__).parents[1] / "charts" / "fission-console"
TENANCIES = ("static", "dynamic", "cluster")
# The arguments of `rbac.manifests` that the chart fills in.
PLACEHOLDERS: dict[str, Any] = {
    "namespace": "{{.Release.Namespace}}",
    "system_namespace": "{{.Values.fissionNamespace}}",
    "internal_auth_secret": "{{.Values.internalAuthSecret}}",
    "router_auth_secret": "{{.Values.routerAuthSecret}}",
}


class _Dumper(yaml.SafeDumper):
    """Writes a repeated list out in full, and not as a YAML alias."""

    def ignore_aliases(self, data: object) -> bool:
        return True


def _document(manifest: Json) -> str:
    if rbac.outlives_console(manifest):
        manifest["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    return "---\n" + yaml.dump(manifest, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=1000)


def _documents(tenancy: str, *, admission_policy: bool = False) -> list[str]:
    return [
        _document(each) for each in rbac.manifests(**PLACEHOLDERS, tenancy=tenancy, admission_policy=admission_policy)
    ]


def _only_if(condition: str, text: str) -> str:
    return f"{{{{- if {condition} }}}}\n{text}{{{{- end }}}}\n"


def rbac_template() -> str:
    tenancies_of: dict[str, list[str]] = {}
    for tenancy in TENANCIES:
        for document in _documents(tenancy):
            tenancies_of.setdefault(document, []).append(f'"{tenancy}"')
    parts = [
        document if len(names) == len(TENANCIES) else _only_if(f"eq .Values.tenancy {' '.join(names)}", document)
        for document, names in tenancies_of.items()
    ]
    policy = "".join(each for each in _documents("static", admission_policy=True) if each not in tenancies_of)
    header = "{{/* `make format` writes this file from console_api/rbac.py, so change that. */}}\n"
    return "".join([header, *parts, _only_if(".Values.admissionPolicy", policy)])


def settings_list() -> str:
    def kind(annotation: object) -> str:
        types = (annotation, *get_args(annotation))
        return "secret" if SecretStr in types else "boolean" if bool in types else "text"

    kinds = {name.upper(): kind(field.annotation) for name, field in ConsoleSettings.model_fields.items()}
    return "# For templates/checks.yaml. `make format` writes this file from ConsoleSettings.\n" + yaml.safe_dump(kinds)


def chart_files() -> dict[Path, str]:
    return {CHART / "templates" / "rbac.yaml": rbac_template(), CHART / "settings.yaml": settings_list()}


if __name__ == "__main__":
    for path, text in chart_files().items():
        path.write_text(text, encoding="utf-8")
