"""The client of Fission's storage service. Archives are streamed in both directions."""

import asyncio
import contextlib
import hashlib
import json
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar
from urllib.parse import parse_qs, quote, urlsplit

import aiohttp
from yarl import URL

from pulumi_fission.core.cluster.client import Cluster
from pulumi_fission.core.cluster.portforward import ServiceAddress, base_url
from pulumi_fission.core.errors import NotFound, StorageError, TooLarge
from pulumi_fission.core.installation import Installation
from pulumi_fission.core.packaging import Archive
from pulumi_fission.core.secret_names import TENANT_KEYS_SECRET
from pulumi_fission.core.settings import Settings
from pulumi_fission.core.signing import EMPTY_BODY, Signer

T = TypeVar("T")

# In place of a namespace: sign with the master key, which reaches every archive.
EVERY_NAMESPACE = ""
_PATH = "/v1/archive"
_KEY = re.compile(r"(?:^|/)(?:_tenant_/(?P<namespace>[a-z0-9-]+)/)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")
_CHUNK = 256 * 1024
_PAUSES = (0.2, 1.0, 3.0)
_CONCURRENT_UPLOADS = 4  # The service holds each signed upload in memory.
_SILENCE_SECONDS = 120
_TIMEOUT = aiohttp.ClientTimeout(total=3600, sock_connect=15, sock_read=_SILENCE_SECONDS)


class _TransientFailure(Exception):
    """A failure that another try may not meet."""


class _UploadForm:
    """An archive as a multipart body, which can be read more than once: to sign it, then to send it."""

    def __init__(self, archive: Archive) -> None:
        boundary = secrets.token_hex(24)
        self._archive = archive
        self._head = (
            f'--{boundary}\r\nContent-Disposition: form-data; name="uploadfile"; filename="archive"\r\n'
            "Content-Type: application/octet-stream\r\n\r\n"
        ).encode()
        self._tail = f"\r\n--{boundary}--\r\n".encode()
        self.size = len(self._head) + archive.size + len(self._tail)
        self.headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(self.size),
            "X-File-Size": str(archive.size),
        }

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for chunk in self._chunks():
            digest.update(chunk)
        return digest.hexdigest()

    async def stream(self, stalled: asyncio.Timeout) -> AsyncIterator[bytes]:
        for chunk in self._chunks():
            stalled.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
            yield chunk
            await asyncio.sleep(0)

    def _chunks(self) -> Iterator[bytes]:
        yield self._head
        with self._archive.open() as content:
            while chunk := content.read(_CHUNK):
                yield chunk
        yield self._tail


class StorageService:
    """Uploads, downloads, lists and deletes archives in Fission's storage service."""

    def __init__(self, cluster: Cluster, installation: Installation, settings: Settings) -> None:
        self._installation = installation
        self._namespace = settings.system_namespace
        self._address = ServiceAddress(
            cluster, self._namespace, "storagesvc", 80, settings.storage_url, "FISSION_STORAGESVC_URL"
        )
        host = f"storagesvc.{self._namespace}"
        self._hosts = {
            name + port for name in (host, f"{host}.svc", f"{host}.svc.cluster.local") for port in ("", ":80")
        }
        if settings.storage_url:
            self._hosts.add(urlsplit(base_url(settings.storage_url)).netloc.lower())
        self._signers: dict[str, Signer | None] = {}
        self._choosing = asyncio.Lock()
        self._uploads = asyncio.Semaphore(_CONCURRENT_UPLOADS)
        self._session: aiohttp.ClientSession | None = None

    def key(self, url: str) -> str | None:
        """The archive's ID, when the URL is this service's."""
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        if parts.netloc.lower() not in self._hosts or parts.path != _PATH:
            return None
        key = parse_qs(parts.query).get("id", [""])[0]
        return key if key and ".." not in key.split("/") else None

    async def put(self, archive: Archive, namespace: str, name: str) -> str:
        """Returns the URL at which Fission's pods read the archive."""
        subject, form = f"Package {namespace}/{name}", _UploadForm(archive)
        digest = ""

        async def upload(signer: Signer | None) -> str:
            nonlocal digest
            limit = await self._installation.upload_limit() if signer else None
            if limit and form.size > limit:
                raise _too_large(subject, archive, limit)
            if signer and not digest:
                digest = await asyncio.to_thread(form.sha256)
            async with self._request("POST", _PATH, signer, form, digest) as response:
                if response.status == 413:
                    raise _too_large(subject, archive, None)
                await _expect_success(response, subject)
                try:
                    key = str(json.loads(await response.read())["id"])
                except (ValueError, KeyError, TypeError):
                    raise StorageError(
                        "the upload's answer is not the storage service's. Check FISSION_STORAGESVC_URL.",
                        subject=subject,
                    ) from None
            return f"http://storagesvc.{self._namespace}{_target(key)}"

        async with self._uploads:
            return await self._retried(subject, namespace, upload)

    async def get(self, key: str, namespace: str) -> Archive:
        subject = f"Archive {key}"

        async def download(signer: Signer | None) -> Archive:
            async with self._request("GET", _target(key), signer) as response:
                if response.status == 404:
                    raise NotFound(
                        f"{subject} is not in Fission's storage service; its pruner may have removed it "
                        "(`pulumi-fission doctor` says whether it can). Deploy the code again."
                    )
                await _expect_success(response, subject)
                spool = Archive.spool()
                async for chunk in response.content.iter_any():
                    spool.write(chunk)
                return spool.finish()

        return await self._retried(subject, namespace, download)

    async def size(self, key: str, namespace: str) -> int:
        """The archive's bytes, or 0 if it is gone. No answer of the service has a size, so this reads and counts."""
        subject = f"Archive {key}"

        async def count(signer: Signer | None) -> int:
            async with self._request("GET", _target(key), signer) as response:
                if response.status == 404:
                    return 0
                await _expect_success(response, subject)
                return sum([len(chunk) async for chunk in response.content.iter_any()])

        return await self._retried(subject, namespace, count)

    async def delete(self, key: str, namespace: str) -> None:
        subject = f"Archive {key}"

        async def remove(signer: Signer | None) -> None:
            async with self._request("DELETE", _target(key), signer) as response:
                # An ID that it does not know is a 400, and another namespace's a 404.
                if response.status not in (400, 404):
                    await _expect_success(response, subject)

        await self._retried(subject, namespace, remove)

    async def own_keys(self, namespace: str) -> set[str]:
        """The archives that are the namespace's alone. Before 1.27 the service cannot tell, and there are none."""
        subject = f"The archives of {namespace}"

        async def read(signer: Signer | None) -> set[str]:
            if not (signer and signer.namespace):
                return set()
            return {key for key in await self._list(subject, signer) if namespace_in(key) == namespace}

        return await self._retried(subject, namespace, read)

    async def all_keys(self) -> set[str]:
        """The archives of every namespace, and of none."""
        subject = "The archives of all namespaces"
        return await self._retried(subject, EVERY_NAMESPACE, lambda signer: self._list(subject, signer))

    async def check(self, namespace: str) -> str:
        """Reach the service and get past its authentication, storing nothing. Says how, in words."""

        async def describe(signer: Signer | None) -> str:
            return "unsigned" if not signer else f"signed for {namespace}" if signer.namespace else "signed"

        return await self._retried("Fission's storage service", namespace, describe)

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
        await self._address.aclose()

    async def _list(self, subject: str, signer: Signer | None) -> set[str]:
        """Only keys of the form that Fission makes: a service backed by S3 also lists others' objects."""
        async with self._request("GET", _PATH, signer) as response:
            await _expect_success(response, subject)
            try:
                return {key for key in json.loads(await response.read()) or [] if _KEY.search(key)}
            except (ValueError, TypeError):  # It answers 200 with no body when its backend fails.
                raise _TransientFailure("It answered with no list.") from None

    async def _retried(self, subject: str, namespace: str, attempt: Callable[[Signer | None], Awaitable[T]]) -> T:
        for pause in (*_PAUSES, None):
            try:
                return await attempt(await self._signer(subject, namespace))
            except _TransientFailure as error:
                cause = f"{error} See `kubectl logs -n {self._namespace} deployment/storagesvc`."
                self._signers.pop(namespace, None)
            except (aiohttp.ClientError, TimeoutError) as error:
                cause = self._address.explain(error)
            if pause:
                await asyncio.sleep(pause)
        raise StorageError(f"the storage service failed {len(_PAUSES) + 1} times. {cause}", subject=subject)

    async def _signer(self, subject: str, namespace: str) -> Signer | None:
        """The narrowest key that the service takes, found by asking it about an archive that does not exist."""
        if namespace in self._signers:
            return self._signers[namespace]
        async with self._choosing:
            for _ in ("as remembered", "as the cluster has it now"):
                if namespace in self._signers:
                    return self._signers[namespace]
                async for signer in self._candidates(namespace):
                    async with self._request("HEAD", _target("none"), signer) as response:
                        if response.status in (502, 503, 504):
                            raise _TransientFailure(f"It answered {response.status}.")
                        if response.status != 401:
                            self._signers[namespace] = signer
                            return signer
                self._installation.forget()
        master = await self._installation.master_secret_name()
        raise StorageError(
            f"the storage service took no signature that these credentials can make. Ask for `get` on "
            f"Secret {self._namespace}/{master}, and check that this machine's clock is within a minute of "
            "the cluster's.",
            subject=subject,
        )

    async def _candidates(self, namespace: str) -> AsyncIterator[Signer | None]:
        installation = self._installation
        if namespace == EVERY_NAMESPACE:
            if master := await installation.master_secret():
                yield Signer.derive(master, "storagesvc")
            yield None
            return
        # Static tenancy copies the master into each namespace; the other modes put the namespace's own key there.
        name = await installation.master_secret_name()
        master = await installation.master_secret() or await installation.secret(namespace, name, "secret")
        if master:
            pod_namespaces = {await installation.pod_namespace(namespace, of) for of in ("function", "builder")}
            # Pods that run elsewhere could not read an archive of this namespace alone.
            if pod_namespaces == {namespace}:
                yield Signer.derive(master, "storagesvc", namespace)
            yield Signer.derive(master, "storagesvc")
        if own := await installation.secret(namespace, TENANT_KEYS_SECRET, "storageKey"):
            with contextlib.suppress(ValueError):
                own = bytes.fromhex(own.decode())
            yield Signer(own, namespace)
        yield None

    @contextlib.asynccontextmanager
    async def _request(
        self, method: str, target: str, signer: Signer | None, form: _UploadForm | None = None, digest: str = EMPTY_BODY
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = URL(await self._address.url() + target, encoded=True)
        headers = (form.headers if form else {}) | (signer.headers(method, target, digest) if signer else {})
        self._session = self._session or aiohttp.ClientSession(timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar())
        async with (
            asyncio.timeout(None) as stalled,  # aiohttp has no timeout for a server that stops reading.
            self._session.request(
                method, url, headers=headers, data=form.stream(stalled) if form else None, allow_redirects=False
            ) as response,
        ):
            yield response


def namespace_in(key: str) -> str | None:
    """The namespace that an archive was signed for, from Fission 1.27."""
    found = _KEY.search(key)
    return found["namespace"] if found else None


def _target(key: str) -> str:
    return f"{_PATH}?id={quote(key, safe='')}"


async def _expect_success(response: aiohttp.ClientResponse, subject: str) -> None:
    if response.status == 200:
        return
    said = " ".join((await response.content.read(200)).decode(errors="replace").split())
    answer = f"answered {response.status}" + (f" ({said})" if said else "")
    if response.status in (401, 408, 429) or response.status >= 500:
        raise _TransientFailure(f"It {answer}.")
    raise StorageError(f"the storage service {answer}. Check FISSION_STORAGESVC_URL.", subject=subject)


def _too_large(subject: str, archive: Archive, limit: int | None) -> TooLarge:
    allowed = f"{limit >> 20} MiB with the form around it" if limit else "256 MiB by default, less behind some proxies"
    return TooLarge(
        f"the archive is {archive.size / 2**20:.1f} MiB, and the storage service's limit is {allowed}. "
        "Leave files out with .fissionignore, keep archives in S3, or raise Fission's `storagesvc.maxArchiveSizeMib` "
        "where its chart has that value.",
        subject=subject,
    )
