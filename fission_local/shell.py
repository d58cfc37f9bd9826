"""The environment that points a shell, or the console, at a cluster."""

import os

from fission_local.config import LOOPBACK, SYSTEM_NAMESPACE, Config, Folder
from fission_local.programs import scripts_folder

_PASSPHRASE = "fission-local"


def variables(folder: Folder, config: Config, *, console: bool) -> dict[str, str]:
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


def console_variables(folder: Folder, config: Config) -> dict[str, str]:
    port = config.port("console")
    return {
        "BILLING_DSN": f"sqlite:///{folder.root / 'console.db'}",
        **os.environ,
        **variables(folder, config, console=True),
        "FISSION_TEST_MODE": "true",
        "HOST": LOOPBACK,
        "PORT": str(port),
        "ALLOWED_HOSTS": f"{LOOPBACK}:{port},localhost:{port}",
        "CONSOLE_URL": config.url("console"),
        "CONSOLE_INTERNAL_URL": config.url("console"),
        "CONSOLE_IMAGE": "fission-console:local",
    }
