"""The settings of an S3 bucket that holds large archives instead of Fission's storage service."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from pulumi_fission.core.kinds.fields import Secret
from pulumi_fission.core.kinds.rules import matching

_bucket = matching(r"[A-Za-z0-9][A-Za-z0-9._-]+", "a bucket's name", 255, characters="[A-Za-z0-9._-]")


class S3Settings(BaseModel):
    """An S3 bucket for archives. Fission downloads them without credentials, so whoever has the URL can too."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    bucket: Annotated[str, AfterValidator(_bucket)] = Field(description="The bucket, which must exist.")
    read_access: Literal["bucket-policy", "public-read"] = Field(
        description="How Fission, which sends no credentials, may read an archive: `bucket-policy` when your policy "
        "lets the cluster in, or `public-read` to give each object that ACL. Either way, whoever reaches an archive's "
        "URL can read the code in it."
    )
    prefix: str = Field("fission-packages", description="The folder in the bucket.")
    region: str | None = Field(None, description="The bucket's region. Defaults to the AWS configuration's.")
    endpoint_url: str | None = Field(None, description="The address of an S3-compatible server, such as MinIO.")
    public_url: str | None = Field(
        None, description="The bucket's address as the cluster reaches it, where that differs from yours."
    )
    profile: str | None = Field(None, description="The AWS profile. Defaults to the usual AWS credential chain.")
    access_key_id: Annotated[str | None, Secret()] = Field(None, repr=False, description="An access key's ID.")
    secret_access_key: Annotated[str | None, Secret()] = Field(None, repr=False, description="That key's secret.")
    session_token: Annotated[str | None, Secret()] = Field(None, repr=False, description="A temporary key's token.")

    @field_validator("prefix")
    @classmethod
    def _plain_prefix(cls, prefix: str) -> str:
        segments = [segment for segment in prefix.split("/") if segment]
        if {".", ".."} & set(segments):
            raise ValueError("must have no `.` or `..` in it")
        return "/".join(segments)

    @field_validator("endpoint_url", "public_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", url):
            raise ValueError("must be an http:// or https:// address with no credentials or query")
        return url.rstrip("/") if url else None

    @model_validator(mode="after")
    def _whole_key(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("give the access key's ID and its secret together, or neither")
        return self
