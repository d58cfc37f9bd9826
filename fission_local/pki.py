"""The cluster's certificate authority, its certificates, and kubeconfigs made from them."""

import base64
import ipaddress
import json
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from fission_local.config import LOOPBACK, ClusterFolder, Config, write_atomically

_PrivateKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
_VALIDITY = timedelta(days=3650)


def ensure_certificates(folder: ClusterFolder) -> None:
    """Creates the certificates and the key that signs tokens, unless they exist.

    `ca` signs the other two. Every listener uses `server`, and every client uses `admin`.
    """
    if folder.pki("tokens.key").exists():
        return
    # The API server checks a client's certificate on every request, and an RSA signature is the quickest to check.
    authority = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    issuer = _name("fission-local-ca")
    ca = (
        _cert_builder(issuer, issuer, authority)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(x509.KeyUsage(True, False, False, False, False, True, True, False, False), critical=True)
    )
    _write_certificate(folder.pki("ca.crt"), ca, authority)
    hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address(LOOPBACK))]
    usages = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    for file, subject in (("server", _name("fission-local")), ("admin", _name("admin", "system:masters"))):
        key = ec.generate_private_key(ec.SECP256R1())
        builder = (
            _cert_builder(subject, issuer, key)
            .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
            .add_extension(x509.ExtendedKeyUsage(usages), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), critical=False)
        )
        _write_certificate(folder.pki(f"{file}.crt"), builder, authority)
        _write_key(folder.pki(f"{file}.key"), key)
    _write_key(folder.pki("tokens.key"), ec.generate_private_key(ec.SECP256R1()))


def read_b64(folder: ClusterFolder, file: str) -> str:
    return base64.b64encode(folder.pki(file).read_bytes()).decode()


def write_kubeconfig(folder: ClusterFolder, config: Config, target: Path, token: str | None = None) -> None:
    """Writes a kubeconfig that signs in with `token`, or with the admin certificate if there is none."""
    name = "fission-local"
    cluster = {"server": config.url("api", "https"), "certificate-authority-data": read_b64(folder, "ca.crt")}
    user = {"client-certificate-data": read_b64(folder, "admin.crt"), "client-key-data": read_b64(folder, "admin.key")}
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token} if token else user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": "default"}}],
    }
    write_atomically(target, json.dumps(document, indent=2))


def client_context(folder: ClusterFolder) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=folder.pki("ca.crt"))
    context.load_cert_chain(folder.pki("admin.crt"), folder.pki("admin.key"))
    return context


def server_context(folder: ClusterFolder, *, client_certificate: bool) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder.pki("ca.crt"))
    context.load_cert_chain(folder.pki("server.crt"), folder.pki("server.key"))
    if client_certificate:
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def _name(common_name: str, group: str | None = None) -> x509.Name:
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _cert_builder(subject: x509.Name, issuer: x509.Name, key: _PrivateKey) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - timedelta(days=1)
    return x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), start, start + _VALIDITY
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _write_certificate(path: Path, builder: x509.CertificateBuilder, authority: _PrivateKey) -> None:
    write_atomically(path, builder.sign(authority, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode())


def _write_key(path: Path, key: ec.EllipticCurvePrivateKey) -> None:
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    write_atomically(path, pem.decode())
