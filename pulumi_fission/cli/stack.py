"""Reads a Pulumi project and its stacks through the `pulumi` command: provider settings and Fission resources."""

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
_TIMEOUT_SECONDS = 120


class PulumiFailed(FissionError):
    """The `pulumi` command is missing, or has ended with an error."""


class NoStack(PulumiFailed):
    """No stack is selected, or Pulumi is not installed."""


@dataclass(frozen=True)
class StackResource:
    """A Fission resource as Pulumi last stored it, with its secrets decrypted. `secrets` removes them from text."""

    urn: str
    kind: type[Resource]
    id: str
    inputs: Values
    state: Values
    secrets: Secrets
    settings: Settings
    """The settings of its provider."""
    ignore_changes: tuple[str, ...] = ()
    update_timeout: float | None = None

    @property
    def ignored_fields(self) -> tuple[str, ...]:
        """The arguments that `ignore_changes` covers whole."""
        return whole_fields(self.ignore_changes, object_shape(self.kind))

    def with_paths_from(self, program_folder: Path) -> "StackResource":
        """Return a copy in which the paths among the inputs are absolute."""

        def absolute(path: str) -> str:
            return str(program_folder / os.path.expanduser(path))  # noqa: PTH111 (never raises)

        inputs = self.inputs
        paths: Values = {name: absolute(inputs[name]) for name in ("source_dir", "archive") if inputs.get(name)}
        if inputs.get("include"):
            paths["include"] = {name: absolute(path) for name, path in inputs["include"].items()}
        return replace(self, inputs=inputs | paths)


@dataclass(frozen=True)
class Stack:
    """One stack's Fission resources, as of its last update."""

    name: str
    settings: Settings
    """The settings of the default provider, from the stack's configuration."""
    resources: list[StackResource]


@dataclass(frozen=True)
class Project:
    """A Pulumi project: a folder with a Pulumi.yaml."""

    file: Path
    survives_ctrl_c: bool = False
    """Whether `pulumi` runs in a session of its own, so that a terminal's Ctrl-C does not end it."""

    @classmethod
    def find(cls) -> "Project | None":
        """Look in the current folder and then in its parents, as Pulumi does."""
        start = Path.cwd().resolve()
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
        """Return the names of all the project's stacks, and that of the selected one."""
        stacks = json.loads(self._run_pulumi("stack", "ls", "--json"))
        return [each["name"] for each in stacks], next((each["name"] for each in stacks if each["current"]), None)

    def stack(self, name: str | None = None) -> Stack:
        """Read the named stack, or else the selected one. Blocks."""
        stack_option = ("--stack", name) if name else ()
        with ThreadPoolExecutor() as pool:
            selected = None if name else pool.submit(self._run_pulumi, "stack", "--show-name")
            config = pool.submit(self._run_pulumi, "config", "--json", "--show-secrets", *stack_option)
            export = pool.submit(self._run_pulumi, "stack", "export", "--show-secrets", *stack_option)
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
        return Stack(selected.result().strip() if selected else name or "", default[0], resources)

    def _settings(self, config: Json | None) -> tuple[Settings, Secrets]:
        settings, secrets = settings_of(_struct(config))
        paths = {}
        if settings.kubeconfig and not {"\n", "{"} & set(settings.kubeconfig.strip()):
            files = settings.kubeconfig.strip().split(os.pathsep)
            paths["kubeconfig"] = os.pathsep.join(self._absolute(file) for file in files if file)
        if settings.router_token_path:
            paths["router_token_path"] = self._absolute(settings.router_token_path)
        return settings.model_copy(update=paths), secrets

    def _absolute(self, path: str) -> str:
        return str(self.program_folder / Path(path).expanduser())

    def _run_pulumi(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["pulumi", "--non-interactive", *arguments],
                cwd=self.folder,
                env=os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
                check=False,
                start_new_session=self.survives_ctrl_c,
            )
        except FileNotFoundError:
            raise NoStack(
                'The pulumi command is not on PATH. Install Pulumi, or run eval "$(fission-local env)".'
            ) from None
        except subprocess.TimeoutExpired:
            raise TimedOut(f"`pulumi {' '.join(arguments)}` gave no answer in {_TIMEOUT_SECONDS} s.") from None
        if done.returncode:
            cause = done.stderr.strip().removeprefix("error: ")
            failure = NoStack if "no stack selected" in cause else PulumiFailed
            raise failure(f"Pulumi could not read the stack of {self.file}: {cause}")
        return done.stdout


def _is_default(provider: Json) -> bool:
    """Whether it is a default provider, which Pulumi makes from the stack's configuration and names so."""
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
    struct.update(_to_plugin_form(properties or {}))
    return struct


def _to_plugin_form(value: Any) -> Any:
    """Convert an exported value to the form that the engine sends a plugin. An export holds a secret as JSON text."""
    if isinstance(value, list):
        return [_to_plugin_form(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(SIGNATURE) == SECRET and "plaintext" in value:
        return {SIGNATURE: SECRET, "value": _to_plugin_form(json.loads(value["plaintext"]))}
    return {key: _to_plugin_form(item) for key, item in value.items()}
