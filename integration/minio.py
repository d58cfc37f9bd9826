"""A real MinIO from conda-forge, on loopback, with its default settings."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress

import boto3
import httpx

from fission_local import tools
from pulumi_fission.core.s3_settings import S3Settings
from tests.console_operations.postgres import free_port
from tests.support import eventually

KEY_ID, SECRET = "minio-key-id", "minio-key-secret"


class Minio:
    """A running MinIO, and a client with all rights."""

    def __init__(self, url):
        self.url = url
        keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET}
        self.client = boto3.client("s3", endpoint_url=url, region_name="us-east-1", **keys)

    def settings(self, bucket, **more):
        usual = {"read_access": "bucket-policy", "region": "us-east-1", "endpoint_url": self.url}
        return S3Settings(bucket=bucket, access_key_id=KEY_ID, secret_access_key=SECRET, **usual | more)

    def allow_reading(self, bucket, **more):
        resource = f"arn:aws:s3:::{bucket}/fission-packages/*"
        statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": resource} | more
        policy = {"Version": "2012-10-17", "Statement": [statement]}
        self.client.put_bucket_policy(Bucket=bucket, Policy=json.dumps(policy))

    def keys(self, bucket):
        return [item["Key"] for item in self.client.list_objects_v2(Bucket=bucket).get("Contents", [])]


@contextmanager
def running_minio(folder):
    address, log_file = f"127.0.0.1:{free_port()}", folder / "log"
    command = [tools.install(["minio-server"]) / "minio", "server", folder / "data", "--address", address]
    env = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    with log_file.open("wb") as log:
        process = subprocess.Popen(command, env=os.environ | env | {"HOME": str(folder)}, stdout=log, stderr=log)

    def is_up():
        with suppress(httpx.HTTPError):
            health = f"http://{address}/minio/health/cluster"
            return process.poll() is not None or httpx.get(health, trust_env=False).is_success

    try:
        eventually(is_up, timeout=120)
        assert process.poll() is None, log_file.read_text()
        yield Minio(f"http://{address}")
    finally:
        process.kill()
        process.wait(60)
