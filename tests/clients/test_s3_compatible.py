"""S3-compatible stores: the checksums that they refuse, and the check that Fission can read an upload."""

import base64
import hashlib
import json
import random
import re

import pytest
from aiohttp import web

from pulumi_fission.core.errors import StorageError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.packaging import Archive
from pulumi_fission.core.s3_settings import S3Settings
from pulumi_fission.core.settings import Settings
from tests.support.clients import serve

LARGE = random.Random(1).randbytes(300_000)
FOR_THE_CLUSTER = {"Statement": [{"Effect": "Allow", "Principal": {"AWS": ["*"]}, "Condition": {"IpAddress": {}}}]}
FOR_A_ROLE = {"Statement": {"Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::1:role/ci"}}}


def error(status, code):
    return web.Response(status=status, text=f"<?xml version='1.0'?><Error><Code>{code}</Code></Error>")


class Store:
    """A store that takes Content-MD5 and no other checksum, as R2's compatibility table and B2's errors describe."""

    def __init__(self, anonymous=None, policy=None):
        self.objects, self.parts, self.anonymous, self.policy = {}, {}, anonymous, policy

    async def handle(self, request):
        body, query, path = await request.read(), request.query, request.path
        if any("checksum" in name.lower() or name.lower() == "x-amz-trailer" for name in request.headers):
            return error(400, "InvalidArgument")
        if "Authorization" not in request.headers and self.anonymous:
            return self.anonymous()
        if "policy" in query:
            if isinstance(self.policy, dict):
                return web.Response(text=json.dumps(self.policy))
            return error(403 if self.policy else 404, self.policy or "NoSuchBucketPolicy")
        if request.method == "PUT":
            if request.headers.get("Content-MD5") != base64.b64encode(hashlib.md5(body).digest()).decode():
                return error(400, "BadDigest")
            if "partNumber" in query:
                self.parts[int(query["partNumber"])] = body
            else:
                self.objects[path] = body
            return web.Response(headers={"ETag": '"1"'})
        if request.method == "POST":
            if "uploadId" in query:
                self.objects[path] = b"".join(part for _, part in sorted(self.parts.items()))
            return web.Response(text="<Result><UploadId>1</UploadId></Result>")
        if request.method == "DELETE":
            self.objects.pop(path, None)
            return web.Response(status=204)
        return web.Response(body=self.objects[path]) if path in self.objects else error(404, "NoSuchKey")


def client_of(url, **more):
    usual = {"bucket": "code", "read_access": "bucket-policy", "region": "auto", "endpoint_url": url}
    return Fission(Settings(s3=S3Settings(**usual | more, access_key_id="id", secret_access_key="secret")))


@pytest.mark.parametrize("copies", [1, 30], ids=["one request", "multipart"])
async def test_a_store_that_refuses_the_newer_checksums(copies):
    store = Store()
    async with serve(store.handle) as url, client_of(url) as fission:
        archives = fission.archives
        ref = await archives.put(Archive.of_bytes(LARGE * copies), "a", "p", pytest.fail)
        assert len(store.parts) == (2 if copies > 1 else 0)
        with await archives.get(ref, "a") as archive:
            assert archive.read() == LARGE * copies
        assert await archives.size(ref, "a") == len(LARGE) * copies
        await archives.s3.delete(archives.s3.key(ref["url"]), "a")
    assert store.objects == {}


def denied():
    return error(403, "AccessDenied")


@pytest.mark.parametrize(
    ("anonymous", "policy", "settings", "fails", "words"),
    [
        (denied, "AccessDenied", {"read_access": "public-read"}, True, "403 AccessDenied.*ignore `public-read`"),
        (denied, FOR_A_ROLE, {}, True, r"s3:GetObject on code/fission-packages/\*"),
        (denied, FOR_THE_CLUSTER, {}, False, "expected if only the cluster"),
        (denied, "AccessDenied", {}, False, "expected if only the cluster"),
        (lambda: error(400, "InvalidArgument"), None, {}, True, "400 InvalidArgument.*`publicUrl`"),
        (lambda: web.Response(text="Sign in"), None, {}, True, "answers with something else"),
        (lambda: web.Response(status=404), None, {"public_url": "{url}/other"}, False, "answers 404"),
        (lambda: error(503, "SlowDown"), None, {}, False, "answers 503"),
    ],
)
async def test_an_upload_fails_only_if_nobody_could_read_it(anonymous, policy, settings, fails, words):
    store, said = Store(anonymous, policy), []
    async with (
        serve(store.handle) as url,
        client_of(url, **{name: value.format(url=url) for name, value in settings.items()}) as fission,
    ):
        try:
            await fission.archives.put(Archive.of_bytes(LARGE), "a", "p", said.append)
        except StorageError as failure:
            said.append(str(failure))
    [message] = said
    assert re.search(f"Fission {'cannot' if fails else 'may be unable to'} download.*{words}", message)
    assert len(store.objects) == (0 if fails else 1)
    assert not re.search("[0-9a-f]{32}", message)
