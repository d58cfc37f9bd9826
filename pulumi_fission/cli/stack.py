"""Reading a Pulumi project and one of its stacks: the provider's settings, and the Fission resources in its state."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from google.protobuf.struct_pb2 import Struct

from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import FissionError, InvalidInput, TimedOut
from pulumi_fission.core.kinds import Resource
from pulumi_fission.core.settings import Settings
from pulumi_fission.core.values import Values
from pulumi_fission.provider.config import settings_of
from pulumi_fission.provider.secrecy import Secrets
from pulumi_fission.provider.shapes import object_shape
from pulumi_fission.provider.tokens import PACKAGE, RESOURCES, name_of
from pulumi_fission.provider.values import SECRET, SIGNATURE, decode, whole_fields

_PROJECT_FILES = ("Pulumi.yaml", "Pulumi.yml", "Pulumi.json")
_SECONDS = 120


class PulumiFailed(FissionError):
    """The `pulumi` command is missing, or has ended with an error."""


class NoStack(PulumiFailed):
    """No stack is selected, or Pulumi is not installed."""


@dataclass(frozen=True)
class StackResource:
    """A Fission resource as Pulumi last stored it, with its secrets decrypted. `secrets` scrubs a text of them."""

    urn: str
    kind: type[Resource]
    id: str
    inputs: Values
    state: Values
    secrets: Secrets
    settings: Settings
    """Those of its provider."""
    ignore_changes: tuple[str, ...] = ()
    update_timeout: float | None = None

    @property
    def ignored_fields(self) -> tuple[str, ...]:
        """The arguments that `ignore_changes` covers whole."""
        return whole_fields(self.ignore_changes, object_shape(self.kind))

    def with_paths_from(self, program_folder: Path) -> "StackResource":
        """With the paths in its inputs made absolute."""

        def located(path: str) -> str:
            return str(program_folder / os.path.expanduser(path))  # noqa: PTH111 (never raises)

        inputs = self.inputs
        paths: Values = {name: located(inputs[name]) for name in ("source_dir", "archive") if inputs.get(name)}
        if inputs.get("include"):
            paths["include"] = {name: located(path) for name, path in inputs["include"].items()}
        return replace(self, inputs=inputs | paths)


@dataclass(frozen=True)
class Stack:
    name: str
    settings: Settings
    """Those of the default provider, from the stack's configuration."""
    resources: list[StackResource]


@dataclass(frozen=True)
class Project:
    """A folder with a Pulumi.yaml."""

    file: Path
    outlives_ctrl_c: bool = False
    """Whether a terminal's Ctrl-C leaves a read of the stack running."""

    @classmethod
    def find(cls, start: Path | None = None) -> "Project | None":
        """In the folder, or the nearest above it, as Pulumi does."""
        start = (start or Path.cwd()).resolve()
        files = (folder / name for folder in (start, *start.parents) for name in _PROJECT_FILES)
        return next((cls(file) for file in files if os.path.isfile(file)), None)  # noqa: PTH113 (never raises)

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def main(self) -> Path:
        """The program's folder or file."""
        return (self.folder / str(self.document().get("main") or "")).resolve()

    @property
    def program_folder(self) -> Path:
        """Where the program and the plugin run, and so where the paths in arguments start."""
        main = self.main
        return main.parent if main.is_file() else main

    def document(self) -> Json:
        try:
            document = yaml.safe_load(self.file.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise InvalidInput(f"Cannot read {self.file}: {error}") from None
        return document if isinstance(document, dict) else {}

    def stack_names(self) -> tuple[list[str], str | None]:
        """All of them, and the selected one."""
        stacks = json.loads(self._pulumi("stack", "ls", "--json"))
        return [each["name"] for each in stacks], next((each["name"] for each in stacks if each["current"]), None)

    def stack(self, name: str | None = None) -> Stack:
        """Without a name, the selected one. Blocks."""
        chosen = ("--stack", name) if name else ()
        with ThreadPoolExecutor() as pool:
            named = None if name else pool.submit(self._pulumi, "stack", "--show-name")
            config = pool.submit(self._pulumi, "config", "--json", "--show-secrets", *chosen)
            export = pool.submit(self._pulumi, "stack", "export", "--show-secrets", *chosen)
            stored = (json.loads(export.result()).get("deployment") or {}).get("resources") or []
        default = self._settings(_provider_config(json.loads(config.result())))
        providers = {
            f"{each['urn']}::{each.get('id')}": default if _is_default(each) else self._settings(each.get("inputs"))
            for each in stored
            if each["type"] == f"pulumi:providers:{PACKAGE}"
        }
        resources = [
            _resource(each, *providers.get(each.get("provider"), default))
            for each in stored
            if each["type"] in RESOURCES and not (each.get("delete") or each.get("external"))
        ]
        return Stack(named.result().strip() if named else name or "", default[0], resources)

    def _settings(self, config: Json | None) -> tuple[Settings, Secrets]:
        settings, secrets = settings_of(_struct(config))
        paths = {}
        if settings.kubeconfig and not {"\n", "{"} & set(settings.kubeconfig.strip()):
            files = settings.kubeconfig.strip().split(os.pathsep)
            paths["kubeconfig"] = os.pathsep.join(self._from_program(file) for file in files if file)
        if settings.router_token_path:
            paths["router_token_path"] = self._from_program(settings.router_token_path)
        return settings.model_copy(update=paths), secrets

    def _from_program(self, path: str) -> str:
        return str(self.program_folder / Path(path).expanduser())

    def _pulumi(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["pulumi", "--non-interactive", *arguments],
                cwd=self.folder,
                env=os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_SECONDS,
                check=False,
                start_new_session=self.outlives_ctrl_c,
            )
        except FileNotFoundError:
            raise NoStack(
                'The pulumi command is not on PATH. Install Pulumi, or run eval "$(fission-local env)".'
            ) from None
        except subprocess.TimeoutExpired:
            raise TimedOut(f"`pulumi {' '.join(arguments)}` gave no answer in {_SECONDS} s.") from None
        if done.returncode:
            cause = done.stderr.strip().removeprefix("error: ")
            failure = NoStack if "no stack selected" in cause else PulumiFailed
            raise failure(f"Pulumi could not read the stack of {self.file}: {cause}")
        return done.stdout


def _is_default(provider: Json) -> bool:
    """Pulumi keeps these names for the providers that it makes from the stack's configuration."""
    name = name_of(provider["urn"])
    return name == "default" or name.startswith("default_")


def _provider_config(config: Json) -> Json:
    values = {}
    for key, entry in config.items():
        package, _, name = key.partition(":")
        if package == PACKAGE:
            value = entry.get("objectValue", entry.get("value"))
            values[name] = {SIGNATURE: SECRET, "value": value} if entry.get("secret") else value
    return values


def _resource(stored: Json, settings: Settings, provider_secrets: Secrets) -> StackResource:
    kind, secrets = RESOURCES[stored["type"]], Secrets()
    inputs, state = (decode(_struct(stored.get(part)), object_shape(kind), secrets) for part in ("inputs", "outputs"))
    secrets.texts |= provider_secrets.texts
    ignored, timeout = tuple(stored.get("ignoreChanges") or ()), (stored.get("customTimeouts") or {}).get("update")
    return StackResource(stored["urn"], kind, stored["id"], inputs, state, secrets, settings, ignored, timeout)


def _struct(properties: Json | None) -> Struct:
    struct = Struct()
    struct.update(_as_sent(properties or {}))
    return struct


def _as_sent(value: Any) -> Any:
    """An export holds a secret as JSON text. The engine sends a plugin the value itself."""
    if isinstance(value, list):
        return [_as_sent(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(SIGNATURE) == SECRET and "plaintext" in value:
        return {SIGNATURE: SECRET, "value": _as_sent(json.loads(value["plaintext"]))}
    return {key: _as_sent(item) for key, item in value.items()}
