"""The stand-in for Fission's fetcher, the sidecar that downloads, unpacks and packs archives."""

import asyncio
import base64
import hashlib
import os
import posixpath
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import aiohttp
from yarl import URL

from fission_local.chart.components import MASTER_SECRET
from fission_local.config import SYSTEM_NAMESPACE, Json
from fission_local.standin.context import Context
from fission_local.standin.objects import data_of, dig
from fission_local.standin.storage import Storage

_STORAGE_HOSTS = {f"storagesvc.{SYSTEM_NAMESPACE}{suffix}" for suffix in ("", ".svc", ".svc.cluster.local")}
_UNIX = 3
_DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=600, sock_connect=30)


class FetchError(Exception):
    """An archive, a Secret or a ConfigMap could not be fetched, or a build's output could not be packed."""


def is_empty(archive: Json | None) -> bool:
    return not any(dig(archive, field) for field in ("literal", "url", "oci"))


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


class Fetcher:
    """Puts a Package's archive, and a Function's Secrets and ConfigMaps, on a pod's disk."""

    def __init__(self, context: Context, storage: Storage) -> None:
        self._context, self._storage = context, storage

    async def fetch_deployment(self, function: Json, target: Path, keep_archive: bool) -> None:
        """Loads the Package as it is now, whatever resource version the Function names."""
        reference = dig(function, "spec.package.packageref", {})
        namespace, name = reference.get("namespace"), reference.get("name", "")
        package = await self._context.kube.find("Package", namespace, name) if namespace else None
        if package is None:
            raise FetchError(f"Package {namespace or ''}/{name} does not exist")
        if (status := dig(package, "status.buildstatus", "")) not in ("succeeded", "none"):
            raise FetchError(f"cannot fetch deployment: Package {namespace}/{name} has a status of {status!r}")
        archive = dig(package, "spec.deployment", {})
        await self.fetch_archive(archive, function["metadata"]["namespace"], target, keep_archive)

    async def fetch_archive(self, archive: Json, namespace: str, target: Path, keep_archive: bool = False) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        download = target.with_name(f"{target.name}.tmp")
        if archive.get("oci"):
            raise FetchError("the local cluster cannot pull OCI images")
        if archive.get("literal"):
            download.touch(mode=0o600)
            download.write_bytes(base64.b64decode(archive["literal"]))
        else:
            await self._download(archive.get("url", ""), namespace, download)
            expected = dig(archive, "checksum.sum")
            if expected and expected != await asyncio.to_thread(sha256_of, download):
                raise FetchError("failed to verify checksum: Checksum validation failed")
        with download.open("rb") as content:
            is_zip = content.read(4) == b"PK\x03\x04"
        if is_zip and not keep_archive:
            await asyncio.to_thread(_unzip, download, target, self._context.config.modern)
            download.unlink()
        else:
            download.rename(target)

    async def fetch_mounts(self, function: Json, root: Path) -> None:
        for field, kind, folder in (("secrets", "Secret", "secrets"), ("configmaps", "ConfigMap", "configs")):
            (root / folder).mkdir(parents=True, exist_ok=True)
            for reference in dig(function, f"spec.{field}", []):
                namespace, name = reference["namespace"], reference["name"]
                found = await self._context.kube.find(kind, namespace, name)
                if found is None:
                    raise FetchError(f"{kind} {namespace}/{name} was not found")
                mount = root / folder / (reference.get("mountPath") or f"{namespace}/{name}")
                if not mount.resolve().is_relative_to(root / folder):
                    raise FetchError(f"the mountPath of {kind} {namespace}/{name} leaves /{folder}")
                mount.mkdir(parents=True, exist_ok=True)
                for key, content in data_of(kind, found).items():
                    (mount / key).write_bytes(content)

    def storage_identity(self, namespace: str) -> str:
        """The caller that storagesvc sees in this namespace's pods: the namespace, or "" for the master.

        In static tenancy the pods sign with a copy of the master secret.
        """
        if self._context.config.tenancy != "static":
            return namespace
        masters = self._context.master_secrets()
        if masters and self._context.secret(namespace, MASTER_SECRET).get("secret") not in masters:
            raise FetchError(f"storagesvc answered 401: {namespace} has no copy of the Secret {MASTER_SECRET}")
        return ""

    async def _download(self, address: str, namespace: str, target: Path) -> None:
        try:
            url = URL(address, encoded=True)
            if url.host in _STORAGE_HOSTS and url.path == "/v1/archive":
                stored = self._storage.file(url.query.get("id", ""), self.storage_identity(namespace))
                if stored is None:
                    raise FetchError(f"failed to download {address}: 404 Not Found")
                await asyncio.to_thread(shutil.copyfile, stored, target)
                return
            if address.startswith(self._context.config.url("storage") + "/"):
                raise FetchError(f"failed to download {address}: a pod reaches storagesvc only by its Service's name")
            async with (
                aiohttp.ClientSession(timeout=_DOWNLOAD_TIMEOUT, trust_env=True, raise_for_status=True) as session,
                session.get(url) as response,
            ):
                with target.open("wb") as file:
                    async for chunk in response.content.iter_any():
                        file.write(chunk)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise FetchError(f"failed to download {address}: {error}") from None


def zip_build(built: Path, target: Path) -> None:
    """Packs a build's output as the fetcher does: uncompressed, a file as a zip of one, and links as links."""
    paths = list(_walk(str(built), "")) if built.is_dir() else [(str(built), built.name)]
    if not paths:
        raise FetchError("the build left no files in DEPLOY_PKG")
    with zipfile.ZipFile(target, "w") as archive:
        for path, name in paths:
            status = os.lstat(path)
            entry = zipfile.ZipInfo(f"{name}/" if stat.S_ISDIR(status.st_mode) else name)
            entry.external_attr, entry.file_size = status.st_mode << 16, status.st_size
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb", buffering=0) as file, archive.open(entry, "w") as content:  # noqa: PTH123
                    shutil.copyfileobj(file, content)
            else:
                archive.writestr(entry, str(Path(path).readlink()) if stat.S_ISLNK(status.st_mode) else "")


# These take paths as text, because a build has thousands of files, and pathlib would take longer than the disk.
def _walk(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    """Each path under the folder, with its name in the archive."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        yield entry.path, prefix + entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")


def _unzip(source: Path, target: Path, refuse_links: bool) -> None:
    target.mkdir()
    make_folder = cache(lambda name: (target / name).mkdir(parents=True, exist_ok=True))
    try:
        with zipfile.ZipFile(source) as archive:
            for entry in archive.infolist():
                name, mode = _validate_entry(entry, refuse_links)
                make_folder(name if entry.is_dir() else name.rpartition("/")[0])
                if not entry.is_dir():
                    with archive.open(entry) as content, open(f"{target}/{name}", "wb") as file:  # noqa: PTH123
                        shutil.copyfileobj(content, file)
                        os.fchmod(file.fileno(), mode & 0o755)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise FetchError(f"failed to unzip the archive: {error}") from None


def _validate_entry(entry: zipfile.ZipInfo, refuse_links: bool) -> tuple[str, int]:
    """The entry's path and mode. Refuses a path that leaves the target folder."""
    # Go takes a name's bytes as they are, with or without the UTF-8 flag.
    given = entry.filename if entry.flag_bits & 0x800 else os.fsdecode(entry.filename.encode("cp437"))
    name = posixpath.normpath(given)
    mode = entry.external_attr >> 16 if entry.create_system == _UNIX else 0o666
    if name.startswith("/") or name.split("/")[0] == "..":
        raise FetchError(f'archive entry "{given}" escapes destination')
    if stat.S_ISLNK(mode) and refuse_links:
        raise FetchError(f'archive entry "{given}" is a symlink; refusing to extract')
    return name, mode
