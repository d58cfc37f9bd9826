"""Archives in a real MinIO, which takes the `public-read` ACL and ignores it."""

import random

import httpx
import pytest

from integration.minio import SECRET, running_minio
from pulumi_fission.core.errors import StorageError
from pulumi_fission.core.packaging import Archive
from tests.console_operations.postgres import free_port
from tests.provider.helpers import IMAGE, call, everything_in, handler
from tests.provider.stacks import Stack
from tests.support import eventually
from tests.support.clients import connect

LARGE = random.Random(1).randbytes(300_000)


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture
def bucket(minio, cluster):
    """An empty, private bucket, and a namespace of the same name."""
    name = cluster.new_namespace()
    minio.client.create_bucket(Bucket=name)
    yield name
    cluster.discard_namespace(name)


def test_a_deploy_is_green_only_when_fission_can_fetch_the_archive(minio, bucket, cluster, tmp_path):
    s3 = minio.settings(bucket, read_access="public-read").model_dump(exclude_none=True)
    stack = Stack(tmp_path / "project", cluster, bucket)
    program = f"""
        s3 = ResourceOptions(provider=fission.Provider("s3", namespace={bucket!r}, s3={s3!r}))
        fission.App("shop", language="python", source_dir="src", route="/{bucket}", opts=s3)
        env = fission.Environment("python", image={IMAGE!r}, poolsize=0, opts=s3)
        fission.Package("plain", environment=env.name, source_dir="src", opts=s3)
    """
    stack.write(program, {"src/main.py": handler("from MinIO"), "src/data.bin": LARGE})

    failed = stack.up("--continue-on-error", check=False)
    for name in ("shop", "plain"):
        assert f"{bucket}/{name}: Fission cannot download its archive" in failed.error_of(name)
        assert "403 AccessDenied" in failed.error_of(name) and "Add a bucket policy" in failed.error_of(name)
    assert SECRET not in failed.text
    assert (minio.keys(bucket), list(everything_in(cluster, bucket))) == ([], ["Environment/python"])

    minio.allow_reading(bucket)
    assert "download" not in stack.up().text
    eventually(lambda: call(cluster, f"/{bucket}") == "from MinIO")

    minio.client.delete_bucket_policy(Bucket=bucket)
    warnings = "".join(stack.refresh().messages("warning"))
    assert f"App {bucket}/shop: Fission cannot" in warnings and f"Package {bucket}/plain: Fission cannot" in warnings
    stack.destroy()
    assert minio.keys(bucket) == []


@pytest.mark.parametrize("copies", [1, 70], ids=["one request", "multipart"])
async def test_an_archive_is_stored_read_listed_and_deleted(minio, bucket, cluster, copies):
    minio.allow_reading(bucket)
    async with connect(cluster, s3=minio.settings(bucket)) as fission:
        ref = await fission.archives.put(Archive.of_bytes(LARGE * copies), bucket, "p", pytest.fail)
        assert httpx.get(ref["url"], trust_env=False).content == LARGE * copies
        with await fission.archives.get(ref, bucket) as archive:
            assert archive.read() == LARGE * copies
        assert list(await fission.archives.s3.keys(bucket)) == minio.keys(bucket) != []
        await fission.archives.delete(ref, bucket)
    assert minio.keys(bucket) == []


async def test_what_only_the_cluster_may_be_able_to_read_gets_a_warning(minio, bucket, cluster):
    async def upload(**settings):
        warnings = []
        async with connect(cluster, s3=minio.settings(bucket, **settings)) as fission:
            await fission.archives.put(Archive.of_bytes(LARGE), bucket, "p", warnings.append)
        return "".join(warnings)

    out_of_reach = f"http://127.0.0.1:{free_port()}/{bucket}"
    with pytest.raises(StorageError, match="Add a bucket policy"):
        await upload()
    assert "the bucket's own address answers 403" in await upload(public_url=out_of_reach)

    minio.allow_reading(bucket)
    assert "cannot be reached from here. That does no harm" in await upload(public_url=out_of_reach)
    with pytest.raises(StorageError, match=r"404 NoSuchKey.*`publicUrl`"):
        await upload(public_url=f"{minio.url}/{bucket}/fission-packages")

    minio.allow_reading(bucket, Condition={"IpAddress": {"aws:SourceIp": "10.0.0.0/8"}})
    assert "expected if only the cluster is let in" in await upload()
    assert len(minio.keys(bucket)) == 3
