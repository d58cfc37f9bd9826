"""Archives as literals, in the storage service and in S3."""

import hashlib
import random
import tracemalloc

import boto3
import httpx
import pytest
from aiohttp import web
from moto.server import ThreadedMotoServer
from pydantic import ValidationError

from pulumi_fission.core.errors import Forbidden, InvalidInput, NotFound, StorageError, TooLarge
from pulumi_fission.core.packaging import Archive
from pulumi_fission.core.s3_settings import S3Settings
from pulumi_fission.core.stores import LITERAL_LIMIT, storagesvc
from pulumi_fission.core.stores.s3 import S3Store
from tests.support.clients import connect, fission_object, limited_kubeconfig, serve

LARGE = random.Random(1).randbytes(LITERAL_LIMIT + 1)
PACKAGES = {"apiGroups": ["fission.io"], "resources": ["packages"], "verbs": ["list"]}
SECRETS = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}


async def read(archives, ref, namespace):
    with await archives.get(ref, namespace) as archive:
        return archive.read()


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return Archive.of_file(path)


async def test_the_largest_literal_is_taken_by_the_cluster(cluster, namespace):
    async with connect(cluster) as fission:
        ref = await fission.archives.put(Archive.of_bytes(LARGE[:-1]), namespace, "p")
        spec = {"environment": {"name": "e", "namespace": namespace}, "deployment": ref}
        [stored] = cluster.apply(fission_object("Package", namespace, "p", spec))
        assert stored["spec"]["deployment"]["type"] == "literal"
        await fission.archives.delete(ref, namespace)
        assert await read(fission.archives, stored["spec"]["deployment"], namespace) == LARGE[:-1]


@pytest.mark.parametrize("urls", [True, False], ids=["given URL", "port-forward"])
async def test_one_byte_more_goes_to_the_storage_service(cluster, namespace, urls):
    async with connect(cluster, urls=urls) as fission:
        archives = fission.archives
        ref = await archives.put(Archive.of_bytes(LARGE), namespace, "p")
        assert ref["url"].startswith("http://storagesvc.fission/v1/archive?id=")
        assert ref["checksum"] == {"type": "sha256", "sum": hashlib.sha256(LARGE).hexdigest()}
        assert archives.is_ours(ref)
        assert await read(archives, ref, namespace) == LARGE
        with pytest.raises(NotFound):
            await archives.get(ref, "another-tenant")
        with pytest.raises(StorageError, match="checksum"):
            await archives.get(ref | {"checksum": {"sum": "0" * 64}}, namespace)
        await archives.delete(ref, namespace)
        await archives.delete(ref, namespace)
        with pytest.raises(NotFound, match="pruner"):
            await archives.get(ref, namespace)


async def test_an_archive_stays_while_any_package_names_it(cluster, namespace):
    async with connect(cluster) as fission:
        ref = await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p")
        spec = {"environment": {"name": "e", "namespace": namespace}, "deployment": ref}
        cluster.apply(fission_object("Package", namespace, "twin", spec))
        await fission.archives.delete(ref, namespace, held_by="p")
        assert await read(fission.archives, ref, namespace) == LARGE
        await fission.archives.delete(ref, namespace, held_by="twin")
        with pytest.raises(NotFound):
            await fission.archives.get(ref, namespace)


async def test_archives_are_streamed_through_a_port_forward(cluster, namespace, tmp_path):
    archive = sparse_file(tmp_path / "big", 48 << 20)
    async with connect(cluster, urls=False) as fission:
        await fission.archives.service.check(namespace)
        tracemalloc.start()
        try:
            ref = await fission.archives.put(archive, namespace, "p")
            with await fission.archives.get(ref, namespace) as copy:
                assert copy.size == archive.size
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        await fission.archives.delete(ref, namespace)
    assert peak < archive.size / 2


async def test_past_the_limit_the_message_gives_size_and_limit(cluster, namespace, tmp_path):
    async with connect(cluster) as fission:
        with pytest.raises(TooLarge, match=rf"Package {namespace}/p: the archive is 257\.0 MiB.*limit is 256 MiB"):
            await fission.archives.put(sparse_file(tmp_path / "big", 257 << 20), namespace, "p")


async def test_rights_in_one_namespace_are_enough_with_its_own_key(cluster, namespace):
    async with connect(cluster, kubeconfig=limited_kubeconfig(cluster, namespace, PACKAGES, SECRETS)) as fission:
        ref = await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p")
        assert await read(fission.archives, ref, namespace) == LARGE
        await fission.archives.delete(ref, namespace)


async def test_missing_rights_are_named(cluster, namespace):
    nobody = limited_kubeconfig(cluster, namespace)
    async with connect(cluster, kubeconfig=nobody) as fission:
        with pytest.raises(StorageError, match="`get` on Secret fission/fission-internal-auth"):
            await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p")
    async with connect(cluster, urls=False, kubeconfig=nobody) as fission:
        with pytest.raises(Forbidden, match=r"no permission.*FISSION_STORAGESVC_URL"):
            await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p")


async def test_a_foreign_url_is_never_fetched_or_deleted(cluster, namespace):
    asked = []

    async def note(request):
        asked.append(request.path)
        return web.Response()

    async with serve(note) as foreign, connect(cluster) as fission:
        for ref in ({"url": f"{foreign}/v1/archive?id=x"}, {"url": "http://[bad"}, {"oci": {"image": "a/b"}}):
            assert not fission.archives.is_ours(ref)
            await fission.archives.delete(ref, namespace)
            with pytest.raises(InvalidInput):
                await fission.archives.get(ref, namespace)
    assert asked == []


async def test_uploads_are_retried_a_bounded_number_of_times(cluster, namespace, monkeypatch):
    monkeypatch.setattr(storagesvc, "_PAUSES", (0.01, 0.01, 0.01))
    answers = ["drop", 503, 200, 500, 500, 500, 500, 413]

    async def flaky(request):
        if request.method == "HEAD":
            return web.Response(status=404)
        assert (await request.post())["uploadfile"].file.read() == LARGE
        if (answer := answers.pop(0)) == "drop":
            request.transport.close()
            return web.Response()
        return web.json_response({"id": "/a/b"}, status=answer)

    async with serve(flaky) as url, connect(cluster, storage_url=url) as fission:
        assert (await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p"))["url"].endswith("?id=%2Fa%2Fb")
        with pytest.raises(StorageError, match=r"failed 4 times.*500"):
            await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p")
        with pytest.raises(TooLarge, match=r"0\.3 MiB.*256 MiB"):
            await fission.archives.put(Archive.of_bytes(LARGE), namespace, "p")


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    keys = {"aws_access_key_id": "key-id", "aws_secret_access_key": "key-secret", "region_name": "us-east-1"}
    boto3.client("s3", endpoint_url=endpoint, **keys).create_bucket(Bucket="code")
    yield S3Settings(
        bucket="code",
        prefix="/my team/",
        read_access="public-read",
        region="us-east-1",
        endpoint_url=endpoint,
        access_key_id="key-id",
        secret_access_key="key-secret",
    )
    server.stop()


async def test_s3_gives_each_package_its_own_object_at_a_lasting_url(cluster, namespace, s3):
    async with connect(cluster, s3=s3) as fission:
        archives = fission.archives
        first, second = [await archives.put(Archive.of_bytes(LARGE), namespace, "p") for _ in range(2)]
        assert "?" not in first["url"]
        assert httpx.get(first["url"], trust_env=False).content == LARGE
        with pytest.raises(NotFound):
            await archives.get(first, "another-tenant")
        await archives.delete(second, "another-tenant")
        await archives.delete(first, namespace)
        await archives.delete(first, namespace)
        with pytest.raises(NotFound):
            await archives.get(first, namespace)
        assert await read(archives, second, namespace) == LARGE
        assert [await archives.size(each, namespace) for each in (first, second)] == [0, len(LARGE)]
        assert await archives.size(second, "another-tenant") == 0
        assert not archives.is_ours({"url": f"{s3.endpoint_url}/code/my%20team/{namespace}/release.zip"})


async def test_s3_opens_nothing_unless_asked_and_its_errors_hold_no_key(s3):
    url = await S3Store(s3.model_copy(update={"read_access": "bucket-policy"})).put(Archive.of_bytes(LARGE), "a", "p")
    assert httpx.get(url, trust_env=False).status_code == 403
    with pytest.raises(StorageError, match=r"Package a/p: S3 bucket absent answered NoSuchBucket.*Create") as error:
        await S3Store(s3.model_copy(update={"bucket": "absent"})).put(Archive.of_bytes(LARGE), "a", "p")
    assert "key-" not in str(error.value) + repr(s3)


def test_s3_settings_demand_the_choice_and_know_amazons_addresses():
    with pytest.raises(ValidationError, match="read_access"):
        S3Settings(bucket="code")
    store, key = S3Store(S3Settings(bucket="code", read_access="bucket-policy")), f"fission-packages/a/p/{'0' * 32}"
    assert store.key(f"https://code.s3.eu-west-1.amazonaws.com/{key}") == key
    assert store.key(f"https://other.s3.eu-west-1.amazonaws.com/{key}") is None
