"""A cluster's options, and the layout of the folder that holds its data."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from fission_local.errors import LocalError

Json = dict[str, Any]
Tenancy = Literal["static", "dynamic", "cluster"]

LOOPBACK = "127.0.0.1"
SYSTEM_NAMESPACE = "fission"
NODE_NAME = "fission-local"
PORT_NAMES = (
    "reservation",  # bound by `up`, so that another `up` picks another block of ports
    "etcd",
    "etcd_peer",
    "api",
    "router",
    "router_internal",
    "storage",
    "metrics",
    "kubelet",
    "webhook",
    "console",
)


@dataclass(frozen=True)
class Config:
    """The options that a cluster was started with, and the ports that follow from them."""

    fission_version: str = "1.27"
    crds: str | None = None
    tenancy: Tenancy = "dynamic"
    router_auth: bool = False
    lag: float = 0.0
    first_port: int = 0
    warm_servers: int = 2

    @property
    def modern(self) -> bool:
        """Whether to behave as 1.27 does, where that differs from 1.22."""
        return self.fission_version != "1.22"

    def port(self, name: str) -> int:
        return self.first_port + PORT_NAMES.index(name)

    def url(self, name: str, scheme: str = "http") -> str:
        return f"{scheme}://{LOOPBACK}:{self.port(name)}"


@dataclass(frozen=True)
class ClusterFolder:
    """The folder that holds one cluster's options, certificates, logs and data."""

    root: Path

    @staticmethod
    def default() -> Path:
        return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "fission-local"

    @property
    def kubeconfig(self) -> Path:
        return self.root / "kubeconfig"

    @property
    def ready_marker(self) -> Path:
        """Written by the stand-in once it serves."""
        return self.root / "run" / "ready"

    def pki(self, file: str) -> Path:
        return self.root / "pki" / file

    def log(self, process: str) -> Path:
        return self.root / "logs" / f"{process}.log"

    def create(self) -> None:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            if not (self.root / "pki").is_dir() and any(self.root.iterdir()):
                raise LocalError(f"{self.root} holds other files. Give --dir an empty or a new folder.")
            for name in ("pki", "run", "logs", "bin", "pulumi/state"):
                (self.root / name).mkdir(parents=True, exist_ok=True)
            self.root.chmod(0o700)
        except OSError as error:
            raise LocalError(f"Cannot use {self.root} for the cluster: {error.strerror}. Give another --dir.") from None

    def load(self) -> Config | None:
        try:
            return Config(**json.loads((self.root / "config.json").read_text()))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def save(self, config: Config) -> None:
        write_atomically(self.root / "config.json", json.dumps(asdict(config), indent=2))


def write_atomically(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)
