"""The command lines that start etcd, kube-apiserver and kube-controller-manager."""

import subprocess

from fission_local.config import LOOPBACK, ClusterFolder, Config

# conda-forge's etcd cannot report a watch's progress, and these features fail without that.
_NEED_A_NEWER_ETCD = ("WatchList", "SizeBasedListCostEstimate")
_CONTROLLERS = (
    "namespace-controller",
    "garbage-collector-controller",
    "serviceaccount-controller",
    "serviceaccount-token-controller",
    "resourcequota-controller",
    "clusterrole-aggregation-controller",
    "deployment-controller",
    "replicaset-controller",
)


def etcd(folder: ClusterFolder, config: Config) -> list[str]:
    clients, peers = config.url("etcd", "https"), config.url("etcd_peer", "https")
    tls = {
        "cert-file": folder.pki("server.crt"),
        "key-file": folder.pki("server.key"),
        "trusted-ca-file": folder.pki("ca.crt"),
        "client-cert-auth": "true",
    }
    flags = {
        "data-dir": folder.root / "etcd",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
        "unsafe-no-fsync": "true",
        "backend-batch-interval": "1s",  # Fewer writes of the database. The log has every change at once.
        "log-level": "warn",
        **tls,
        **{f"peer-{flag}": value for flag, value in tls.items()},
    }
    return _command(folder, "etcd", flags)


def api_server(folder: ClusterFolder, config: Config) -> list[str]:
    flags = {
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "endpoint-reconciler-type": "none",
        "secure-port": config.port("api"),
        "etcd-servers": config.url("etcd", "https"),
        "etcd-cafile": folder.pki("ca.crt"),
        "etcd-certfile": folder.pki("admin.crt"),
        "etcd-keyfile": folder.pki("admin.key"),
        "tls-cert-file": folder.pki("server.crt"),
        "tls-private-key-file": folder.pki("server.key"),
        "client-ca-file": folder.pki("ca.crt"),
        "kubelet-certificate-authority": folder.pki("ca.crt"),
        "kubelet-client-certificate": folder.pki("admin.crt"),
        "kubelet-client-key": folder.pki("admin.key"),
        "kubelet-preferred-address-types": "InternalIP",
        "authorization-mode": "RBAC",
        "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
        "service-account-key-file": folder.pki("tokens.key"),
        "service-account-signing-key-file": folder.pki("tokens.key"),
        "service-cluster-ip-range": "10.96.0.0/16",
        "disable-admission-plugins": "TaintNodesByCondition",
        "profiling": "false",
        "feature-gates": ",".join(f"{gate}=false" for gate in _known_gates(folder, _NEED_A_NEWER_ETCD)),
    }
    return _command(folder, "kube-apiserver", flags)


def controller_manager(folder: ClusterFolder) -> list[str]:
    flags = {
        "kubeconfig": folder.kubeconfig,
        "controllers": ",".join(_CONTROLLERS),
        "secure-port": 0,
        "leader-elect": "false",
        "root-ca-file": folder.pki("ca.crt"),
        "service-account-private-key-file": folder.pki("tokens.key"),
        "kube-api-qps": 200,
        "kube-api-burst": 400,
    }
    return _command(folder, "kube-controller-manager", flags)


def _known_gates(folder: ClusterFolder, gates: tuple[str, ...]) -> list[str]:
    """Those of `gates` that this API server knows. It refuses to start with any other."""
    usage = subprocess.run([folder.root / "bin" / "kube-apiserver", "--help"], capture_output=True, timeout=120).stdout
    return [gate for gate in gates if f":{gate}=".encode() in usage]


def _command(folder: ClusterFolder, program: str, flags: dict[str, object]) -> list[str]:
    return [str(folder.root / "bin" / program), *(f"--{flag}={value}" for flag, value in flags.items())]
