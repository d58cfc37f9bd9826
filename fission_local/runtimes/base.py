"""The base class of the runtimes, with how they find a toolchain and which variables their processes get."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fission_local import tools

PROBE_TIMEOUT = 120

# A pod sees none of the developer's variables, so a server gets only what reaching the network and the disk takes.
_INHERITED = frozenset(
    {"HOME", "TMPDIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
)


@dataclass(frozen=True)
class Command:
    """A process to start. `env` is its whole environment."""

    argv: list[str]
    env: dict[str, str]
    cwd: Path


@dataclass(frozen=True)
class Toolchain:
    """Programs taken from PATH when `probe` succeeds there, and otherwise from conda-forge's `packages`."""

    probe: Sequence[str]
    packages: Sequence[str]

    @cached_property
    def folders(self) -> list[Path]:
        """The folders to put in front of PATH; none if the probe succeeds."""
        try:
            subprocess.run(self.probe, env=pod_environment([]), capture_output=True, timeout=PROBE_TIMEOUT, check=True)
        except (OSError, subprocess.SubprocessError):
            return [tools.install(self.packages)]
        return []


def pod_environment(folders: Sequence[Path]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    return {**inherited, "PATH": tools.path_with(folders), "LANG": "C.UTF-8"}


class Runtime(ABC):
    """The stand-in for one language's runtime image and builder image.

    `server` and `builder` block while a toolchain is installed, and raise ToolError if that fails.
    """

    name: str
    toolchains: Sequence[Toolchain] = ()

    def server(self, root: Path, port: int) -> Command:
        """The server of the pod whose files are under `root`. It is ready when 127.0.0.1:`port` accepts."""
        root = root.absolute()
        root.mkdir(parents=True, exist_ok=True)
        variables = {"RUNTIME_PORT": str(port), "USERFUNCVOL": str(root / "userfunc")}
        return Command(self.server_argv(root), pod_environment(self.folders()) | variables, root)

    def prepare(self) -> None:
        """Install or compile what the server needs, which on first use takes a while."""
        self.folders()

    def builder(self, root: Path) -> Command:
        """How to run a package's build command. Append it to `argv`, and add SRC_PKG and DEPLOY_PKG to `env`.

        A build gets the developer's variables, since those name the package mirrors and proxies.
        """
        path = tools.path_with([self.image / "bin", *self.folders()])
        return Command([], {**os.environ, **self.build_variables(), "PATH": path}, root.absolute())

    @property
    def image(self) -> Path:
        return Path(__file__).with_name("images") / self.name

    def folders(self) -> list[Path]:
        return [folder for toolchain in self.toolchains for folder in toolchain.folders]

    def build_variables(self) -> Mapping[str, str]:
        return {}

    @abstractmethod
    def server_argv(self, root: Path) -> list[str]:
        """The server's command line, after putting under `root` whatever it needs there."""
