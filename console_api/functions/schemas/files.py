"""The parts of request and response bodies that describe a function's files."""

import base64
import binascii
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr, model_validator

from console_api.functions.schemas.responses import SourceType
from console_api.shared.schemas import StrictRequestModel

Mode = Literal["644", "755"]
_GivenMode = Annotated[Mode | None, BeforeValidator(lambda mode: mode[-3:] if mode in ("0644", "0755") else mode)]


class NewFile(StrictRequestModel):
    """One file of a new function."""

    path: str = Field(description="Relative, with `/` between folders.")
    text: str | None = None
    base64: str | None = Field(None, description="In place of `text`, for any bytes.")
    mode: _GivenMode = Field(None, description="Left out, a file keeps its mode, and a new one gets 644.")
    _contents: bytes | None = PrivateAttr(None)

    @property
    def contents(self) -> bytes | None:
        return self._contents

    @model_validator(mode="after")
    def _read_contents(self) -> Self:
        if self.text is not None and self.base64 is not None:
            raise ValueError("give either text or base64")
        if self.text is not None:
            self._contents = self.text.encode()
        elif self.base64 is not None:
            try:  # The `base64` command wraps its lines.
                self._contents = base64.b64decode(self.base64.replace("\n", "").replace("\r", ""), validate=True)
            except (binascii.Error, ValueError):
                raise ValueError("base64 is not valid Base64") from None
        self.text = self.base64 = None  # Or the file would be in memory twice for the whole deploy.
        self._require_purpose()
        return self

    def _require_purpose(self) -> None:
        if self._contents is None:
            raise ValueError("give text or base64")


class FileChange(NewFile):
    """What becomes of one path: new contents, a copy of another file, a new mode, or nothing."""

    source: str | None = Field(
        None,
        alias="from",
        description="A file of the base revision to copy. With that file deleted, this is a rename. "
        "`text` or `base64` beside it replaces the contents.",
    )
    delete: bool = False

    def _require_purpose(self) -> None:
        writes = self._contents is not None or self.source is not None or self.mode is not None
        if self.delete and writes:
            raise ValueError("a file that is deleted takes no text, base64, from or mode")
        if not self.delete and not writes:
            raise ValueError("give text, base64, from, mode or delete")


class ProjectFile(BaseModel):
    """One file of a function."""

    path: str
    size: int
    mode: Mode
    sha256: str = Field(description="Of its contents.")
    binary: bool = Field(description="True when it is not UTF-8 text.")
    text: str | None = Field(description="Null when it is binary, over 1 MiB, or past 4 MiB of text in all.")


class ProjectFiles(BaseModel):
    """Every file of one revision, as its author gave them."""

    revision: int
    current: bool
    etag: str = Field(description="The function's. Send it as `If-Match` with a change.")
    language: str | None
    source_type: SourceType
    entrypoint: str = Field(description="The one that was set, or else the one that is detected.")
    entrypoint_is_set: bool
    handler_file: str | None = Field(description="The file that the entrypoint names, if it is among the files.")
    deps_file: str | None = Field(description="Where the language looks for dependencies. It need not exist.")
    files: list[ProjectFile]


class TemplateFile(BaseModel):
    """One file of a template."""

    path: str
    text: str
    mode: Mode


class Template(BaseModel):
    """The files that a new function can start from."""

    id: str = Field(description="Its name in `pulumi-fission new`.")
    title: str
    language: str
    description: str
    kind: Literal["handler", "application"]
    entrypoint: str | None = Field(description="Null when it is detected from the files.")
    handler_file: str
    open_file: str = Field(description="The file to edit first.")
    env_vars: dict[str, str] = Field(description="The variables that its code reads.")
    warning: str = Field(description="What to change before it is published.")
    files: list[TemplateFile]
