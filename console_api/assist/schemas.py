"""The request and response bodies of the syntax check and assistant routes."""

from typing import Annotated, Literal, Self

from fastapi import UploadFile
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from console_api.shared.body_limit import MAX_CODE_BYTES
from console_api.shared.schemas import OPTIONAL_NAME_PATTERN, RequestModel, StrictRequestModel
from pulumi_fission.core.errors import TooLarge

Mode = Literal["generate", "explain", "fix", "code", "chat"]


def _within_code_limit(text: str) -> str:
    if (size := len(text.encode())) > MAX_CODE_BYTES:
        raise TooLarge(f"A text of {size} bytes is over the limit of 1 MiB. Send less.")
    return text


Text = Annotated[str, AfterValidator(_within_code_limit)]
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_STREAM = "Answer with server-sent events. The default is true, unless `Accept` asks for JSON and not for events."


class CheckRequest(RequestModel):
    """One file to check."""

    language: str = Field("", description="python, nodejs, go, php, ruby or perl. Required without `path`.")
    code: Text = ""
    path: str = Field("", max_length=2048, description="The file's path, whose name then chooses the parser.")
    handler: bool = Field(True, description="False for a file other than the handler's: it is parsed as it is.")

    @model_validator(mode="after")
    def _has_language_or_path(self) -> Self:
        if not self.language.strip() and not self.path:
            raise ValueError("give a language, or the file's path")
        return self


class Problem(BaseModel):
    """One syntax error."""

    line: int = Field(description="Counted from 1.")
    column: int | None = Field(description="Counted from 1, where the parser gives one.")
    message: str


class CheckResult(BaseModel):
    """The outcome of a syntax check."""

    ok: bool
    errors: list[Problem]
    parser: str = Field(description="What read the code: the language's own tool, or `tree-sitter`.")
    checked: bool = Field(default=True, description="False when there is no parser for this type of file.")


class ArchiveForm(RequestModel):
    """A zip to check."""

    archive: UploadFile = Field(description="A zip of at most 32 MiB.")
    language: str = Field("", description="Detected from the files when it is not given.")
    entrypoint: str = Field("", max_length=1024, description="Detected from the files when it is not given.")
    function: str = Field(
        "",
        pattern=OPTIONAL_NAME_PATTERN,
        max_length=253,
        description="The function whose code the zip will replace. Its language and entrypoint are then the defaults.",
    )


class ExplainArchiveForm(ArchiveForm):
    """A zip for the assistant to explain."""

    stream: bool | None = Field(None, description=_STREAM)


class ArchiveProblem(BaseModel):
    """One error in a zip."""

    file: str | None = Field(description="Null for an error in the archive as a whole.")
    line: int | None
    column: int | None
    message: str


class Skipped(BaseModel):
    """A part of a zip that was not checked, and why."""

    file: str = Field(description="A file, or a folder with a final slash.")
    reason: str


class LintResult(BaseModel):
    """The outcome of checking a zip."""

    ok: bool = Field(description="Whether `errors` is empty. Skipped files may still hold errors.")
    errors: list[ArchiveProblem]
    language: str | None = Field(description="The language that the files were checked as.")
    detected_language: str | None
    language_matches: bool
    entrypoint: str | None = Field(description="The one given, or else the one detected.")
    entrypoint_exists: bool | None = Field(description="Null when its file was too large to read.")
    checked: list[str]
    skipped: list[Skipped]


class Turn(RequestModel):
    """One earlier message of the conversation."""

    role: Literal["user", "assistant"]
    content: Text


class AskedFile(StrictRequestModel):
    """One text file of the function that a question is about."""

    path: str = Field(min_length=1, max_length=2048, pattern=r"^[^\r\n]+$")
    text: Text = ""


class AskRequest(RequestModel):
    """A question for the assistant."""

    mode: Annotated[Mode, _ANY_CASE] = Field(
        "chat",
        description="`generate` and `fix` answer with the function's whole file in one fenced block, or with "
        "`files`, with one block for each changed file. "
        "`code` is for programming questions that are not about a function.",
    )
    language: str = Field("", description="Required for `generate` and `fix`.")
    prompt: Text = Field("", description="What the user asks. Optional for `explain` and `fix`.")
    code: Text = Field("", description="The function's current code. `explain` and `fix` need it, or `files`.")
    files: list[AskedFile] = Field(
        default_factory=list, max_length=500, description="Its text files. The model is shown up to 60 KB of them."
    )
    path: str = Field("", max_length=2048, pattern=r"^[^\r\n]*$", description="The open file, which is shown first.")
    error: Text = Field("", description="An error message or log that the question is about.")
    history: list[Turn] = Field(default_factory=list, max_length=100, description="Earlier turns, oldest first.")
    stream: bool | None = Field(None, description=_STREAM)

    @model_validator(mode="after")
    def _has_what_the_mode_needs(self) -> Self:
        needs = {"generate": ("language", "prompt"), "explain": ("code",), "fix": ("language", "code")}
        for name in needs.get(self.mode, ("prompt",)):
            if not getattr(self, name).strip() and not (name == "code" and self.files):
                raise ValueError(f"the mode {self.mode} needs a value for {name}")
        if self.files and self.code and not self.path:
            raise ValueError("with files, code is the text of the open file, so it needs a path")
        if len({file.path for file in self.files}) < len(self.files):
            raise ValueError("files has a path twice")
        return self


class Answer(BaseModel):
    """The assistant's whole answer."""

    answer: str = Field(description="Markdown, written by the model. Treat it as untrusted.")
    truncated: bool = Field(description="Whether the limit on an answer's length cut it short.")
    tokens: int = Field(description="What it took from the tenant's budget.")
    left_out: list[str] = Field(
        default_factory=list,
        exclude_if=lambda paths: not paths,
        description="The files that the model was not shown: secret, generated, or past the limit.",
    )


class AssistantStatus(BaseModel):
    """Whether the assistant is on, and how much of the tenant's budget is spent."""

    configured: bool
    model: str | None
    daily_tokens: int = Field(description="The tenant's budget for a day (UTC).")
    spent_tokens: int | None = Field(description="Of today's budget. Null while the database is unreachable.")
