"""The environment variables that point a shell at a cluster."""

import os

from fission_local.config import SYSTEM_NAMESPACE, ClusterFolder, Config
from fission_local.programs import scripts_folder

_PASSPHRASE = "fission-local"


def variables(folder: ClusterFolder, config: Config, *, console: bool) -> dict[str, str]:
    folders = [str(scripts_folder()), str(folder.root / "bin"), *os.environ.get("PATH", os.defpath).split(os.pathsep)]
    found = {
        "PATH": os.pathsep.join(dict.fromkeys(folders)),
        "KUBECONFIG": str(folder.kubeconfig),
        "KUBECACHEDIR": str(folder.root / "kubectl-cache"),
        "FISSION_SYSTEM_NAMESPACE": SYSTEM_NAMESPACE,
        "FISSION_ROUTER_URL": config.url("router"),
        # 1.22 has no internal listener: its public one serves /fission-function/.
        "FISSION_ROUTER_INTERNAL_URL": config.url("router_internal" if config.modern else "router"),
        "FISSION_ROUTER_METRICS_URL": f"{config.url('metrics')}/metrics",
        "FISSION_STORAGESVC_URL": config.url("storage"),
        "PULUMI_HOME": str(folder.root / "pulumi" / "home"),
        "PULUMI_BACKEND_URL": f"file://{folder.root / 'pulumi' / 'state'}",
        "PULUMI_CONFIG_PASSPHRASE": _PASSPHRASE,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
    }
    return found | ({"FISSION_CONSOLE_URL": config.url("console")} if console else {})
