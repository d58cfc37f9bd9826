"""Archives in an S3 bucket. Fission downloads an archive at every cold start, so its URL must never expire."""

from __future__ import annotations

import asyncio
import re
import threading
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, unquote

from pulumi_fission.core.errors import NotFound, StorageError
from pulumi_fission.core.packaging import Archive
from pulumi_fission.core.s3_settings import S3Settings
from pulumi_fission.core.stores.public_read import may_admit_anybody

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")

_CHUNK = 256 * 1024
_AWS_HOST = r"s3(?:[.-][a-z0-9-]+)?\.amazonaws\.com(?:\.cn)?"
_OWN_KEY = r"(?P<namespace>[a-z0-9-]+)/[a-z0-9][a-z0-9.-]*/[0-9a-f]{32}"
_NO_ACL = "Check the `s3` settings. A store that takes no ACLs needs `bucket-policy` as the read access."
_NEXT_STEPS = {
    "NoSuchBucket": "Create the bucket, or correct `bucket`.",
    "AccessControlListNotSupported": "The bucket takes no ACLs: use `bucket-policy` as the read access.",
    "NotImplemented": _NO_ACL,
    "InvalidArgument": _NO_ACL,
    "AccessDenied": "The credentials need s3:PutObject, s3:GetObject and s3:DeleteObject under the prefix; "
    "`public-read` also needs s3:PutObjectAcl, and a bucket that does not block public ACLs. "
    "Pruning needs s3:ListBucket.",
}


class S3Store:
    """Stores archives in an S3 bucket."""

    def __init__(self, settings: S3Settings) -> None:
        self.settings = settings
        self._prefix = f"{settings.prefix}/" if settings.prefix else ""
        self._client: S3Client | None = None
        self._connecting = threading.Lock()
        bucket = re.escape(settings.bucket)
        bases = [re.escape(base) for base in (settings.public_url, self._endpoint_base()) if base]
        if not settings.endpoint_url:
            bases += [rf"https://{bucket}\.{_AWS_HOST}", rf"https://{_AWS_HOST}/{bucket}"]
        self._own_url = re.compile(rf"(?:{'|'.join(bases)})/({re.escape(quote(self._prefix))}{_OWN_KEY})")

    def key(self, url: str) -> str | None:
        """The object's key, when `put` made the URL. Other objects in the bucket are somebody else's."""
        found = self._own_url.fullmatch(url)
        return unquote(found[1]) if found else None

    def url_at_endpoint(self, url: str) -> str | None:
        """The address of the same object at `endpoint_url`, if that is set."""
        base, key = self._endpoint_base(), self.key(url)
        return f"{base}/{quote(key)}" if base and key else None

    async def has_policy_for_anybody(self) -> bool | None:
        """Whether the bucket's policy may admit a caller without credentials. None if it cannot be read."""

        def read(client: S3Client) -> bool | None:
            try:
                return may_admit_anybody(client.get_bucket_policy(Bucket=self.settings.bucket)["Policy"])
            except client.exceptions.ClientError as error:
                return False if error.response.get("Error", {}).get("Code") == "NoSuchBucketPolicy" else None

        try:
            return await self._run("The bucket's policy", read)
        except (StorageError, ValueError):  # A store without policies may answer with a listing.
            return None

    async def put(self, archive: Archive, namespace: str, name: str) -> str:
        # Not named by content: two Packages would then share an object, and either could delete it.
        key = f"{self._prefix}{namespace}/{name}/{uuid.uuid4().hex}"
        extra = {"ContentType": "application/zip" if archive.is_zip else "application/octet-stream"}
        if self.settings.read_access == "public-read":
            extra["ACL"] = "public-read"

        def upload(client: S3Client) -> str:
            from boto3.s3.transfer import TransferConfig

            with archive.open() as content:
                client.upload_fileobj(
                    content, self.settings.bucket, key, extra, Config=TransferConfig(max_concurrency=4)
                )
            return f"{self.settings.public_url or self._endpoint_base() or self._aws_base(client)}/{quote(key)}"

        return await self._run(f"Package {namespace}/{name}", upload)

    async def get(self, key: str, namespace: str) -> Archive:
        if not self._belongs_to(key, namespace):
            raise NotFound(f"Archive {key} is not of namespace {namespace}. Deploy the code there.")

        def download(client: S3Client) -> Archive:
            spool = Archive.spool()
            for chunk in client.get_object(Bucket=self.settings.bucket, Key=key)["Body"].iter_chunks(_CHUNK):
                spool.write(chunk)
            return spool.finish()

        return await self._run(f"Archive {key}", download)

    async def size(self, key: str, namespace: str) -> int:
        """The object's bytes, or 0 if it is gone."""

        def read(client: S3Client) -> int:
            found = client.get_object(Bucket=self.settings.bucket, Key=key)
            found["Body"].close()
            return found["ContentLength"]

        try:
            return await self._run(f"Archive {key}", read) if self._belongs_to(key, namespace) else 0
        except NotFound:
            return 0

    async def delete(self, key: str, namespace: str) -> None:
        if self._belongs_to(key, namespace):
            await self._run(f"Archive {key}", lambda client: client.delete_object(Bucket=self.settings.bucket, Key=key))

    async def keys(self, namespace: str | None) -> dict[str, str]:
        """The keys of the form that `put` makes, each with its namespace."""
        folder = self._prefix + (f"{namespace}/" if namespace else "")

        def read(client: S3Client) -> list[str]:
            pages = client.get_paginator("list_objects_v2").paginate(Bucket=self.settings.bucket, Prefix=folder)
            return [item["Key"] for page in pages for item in page.get("Contents", ())]

        listed = await self._run("The list of archives", read)
        found = {key: re.fullmatch(_OWN_KEY, key.removeprefix(self._prefix)) for key in listed}
        return {key: match["namespace"] for key, match in found.items() if match}

    async def aclose(self) -> None:
        if self._client:
            self._client.close()

    def _belongs_to(self, key: str, namespace: str) -> bool:
        return key.startswith(f"{self._prefix}{namespace}/")

    def _endpoint_base(self) -> str | None:
        return self.settings.endpoint_url and f"{self.settings.endpoint_url}/{self.settings.bucket}"

    def _aws_base(self, client: S3Client) -> str:
        bucket = self.settings.bucket
        # boto3 follows a wrong region to the right one, but Fission's fetcher would not. Even a refusal names it.
        try:
            metadata = client.head_bucket(Bucket=bucket)["ResponseMetadata"]["HTTPHeaders"]
        except client.exceptions.ClientError as error:
            metadata = error.response.get("ResponseMetadata", {}).get("HTTPHeaders", {})
        region = metadata.get("x-amz-bucket-region") or client.meta.region_name
        host = f"s3.{region}.amazonaws.com" + (".cn" if region.startswith("cn-") else "")
        # AWS's certificate does not cover a bucket name with a dot in it.
        return f"https://{host}/{bucket}" if "." in bucket else f"https://{bucket}.{host}"

    async def _run(self, subject: str, action: Callable[[S3Client], T]) -> T:
        def run() -> T:
            from botocore.exceptions import BotoCoreError, ClientError

            where = f"S3 bucket {self.settings.bucket}"
            try:
                return action(self._connected())
            except ClientError as error:
                # The code alone: some messages quote the access key.
                code = error.response.get("Error", {}).get("Code", "an error")
                if code == "NoSuchKey":
                    raise NotFound(f"{where} does not hold it. Deploy the code again.", subject=subject) from None
                step = _NEXT_STEPS.get(code, "Check the `s3` settings and the AWS credentials.")
                raise StorageError(
                    f"{where} answered {code} to {error.operation_name}. {step}", subject=subject
                ) from None
            except BotoCoreError as error:
                raise StorageError(
                    f"{where}: {str(error).rstrip('.')}. Check the `s3` settings.", subject=subject
                ) from None

        return await asyncio.to_thread(run)

    def _connected(self) -> S3Client:
        with self._connecting:
            self._client = self._client or _new_client(self.settings)
            return self._client


def _new_client(settings: S3Settings) -> S3Client:
    import boto3
    from botocore.config import Config
    from botocore.utils import conditionally_calculate_md5

    # The URL in a Package follows from the settings alone, so the upload must go there too.
    options: dict[str, Any] = {"ignore_configured_endpoint_urls": True}
    if settings.endpoint_url:
        # R2, B2 and others refuse the CRC checksums that boto3 sends and asks for by default.
        options |= {"request_checksum_calculation": "when_required", "response_checksum_validation": "when_required"}
    client = boto3.Session(
        aws_access_key_id=settings.access_key_id,
        aws_secret_access_key=settings.secret_access_key,
        aws_session_token=settings.session_token,
        region_name=settings.region,
        profile_name=settings.profile,
    ).client(
        "s3",
        endpoint_url=settings.endpoint_url,
        config=Config(
            connect_timeout=15,
            read_timeout=120,
            retries={"mode": "standard", "total_max_attempts": 4},
            s3={"addressing_style": "path" if settings.endpoint_url else "auto"},
            **options,
        ),
    )
    # Every store takes Content-MD5, and a bucket with Object Lock refuses an upload that has no checksum at all.
    add_md5: Callable[..., Any] = conditionally_calculate_md5
    for operation in ("PutObject", "UploadPart") if settings.endpoint_url else ():
        client.meta.events.register(f"before-call.s3.{operation}", add_md5)
    return client
