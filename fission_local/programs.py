"""Finds etcd, Kubernetes, kubectl and Pulumi: on PATH when they work there, or else from conda-forge.

`python -m fission_local.programs` downloads them ahead of the first start, and needs only py-rattler.
"""

import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from fission_local import tools
from fission_local.config import ClusterFolder

_KUBERNETES = "1.34"
_GROUPS = (
    (("etcd", "kube-apiserver", "kube-controller-manager"), ("etcd", f"kubernetes-server={_KUBERNETES}")),
    (("pulumi", "pulumi-language-python"), ("pulumi-core", "pulumi-sdk-python")),
)
_KUBECTL = (f"kubernetes-client={_KUBERNETES}",)
# conda-forge makes these dependencies, but no kubelet runs here, and Pulumi uses the project's Python.
_UNUSED = ("kubernetes-node", "python")
# Pulumi looks for these beside itself or on PATH.
_PULUMI_COMPANIONS = ("pulumi-language-*", "pulumi-resource-pulumi-*", "pulumi-analyzer-*", "pulumi-watch")


def scripts_folder() -> Path:
    """Where this installation keeps `python`, `fission-console` and the plugin."""
    return Path(sysconfig.get_path("scripts"))


def find_programs() -> list[Path]:
    """Every program's path. Those that are missing are downloaded side by side."""
    with ThreadPoolExecutor() as pool:
        groups = [pool.submit(_find_group, programs, packages) for programs, packages in _GROUPS]
        found = [_kubectl(), *(path for group in groups for path in group.result())]
    pulumi_home = found[-1].resolve().parent
    return found + [path for pattern in _PULUMI_COMPANIONS for path in pulumi_home.glob(pattern)]


def link_programs(folder: ClusterFolder) -> None:
    """Fills the cluster's `bin` with links, so that PATH gains these programs and nothing else."""
    for program in find_programs():
        link = folder.root / "bin" / program.name
        # PATH may already lead through this very link.
        target = program.readlink() if program == link else program.absolute()
        if not (link.is_symlink() and link.readlink() == target):
            link.unlink(missing_ok=True)
            link.symlink_to(target)


def _find_group(programs: tuple[str, ...], packages: tuple[str, ...]) -> list[Path]:
    search_path = tools.path_with(tools.ensure(programs, packages, without=_UNUSED))
    return [Path(shutil.which(program, path=search_path) or program) for program in programs]


def _kubectl() -> Path:
    if found := shutil.which("kubectl"):
        with suppress(OSError, subprocess.SubprocessError):
            output = subprocess.run([found, "version", "--client"], capture_output=True, timeout=30, check=True).stdout
            # gcloud's dispatcher asks the server for its version before every command.
            if b"Client Version" in output and b"dispatcher" not in output:
                return Path(found)
    return tools.install(_KUBECTL) / "kubectl"


if __name__ == "__main__":
    try:
        find_programs()
    except tools.ToolError as error:
        sys.exit(str(error))
