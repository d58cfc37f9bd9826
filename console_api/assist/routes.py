"""The routes for syntax checks and the assistant."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from console_api.assist import archives, prompts, schemas
from console_api.assist.dependencies import AssistantDep, CheckerDep
from console_api.assist.events import EVENT_STREAM, respond
from console_api.assist.project_excerpt import excerpt_of
from console_api.shared.dependencies import FissionDep
from console_api.tenants import CurrentTenant
from pulumi_fission.core.packaging import language

router = APIRouter(prefix="/ai", tags=["assist"])


_UPLOAD = Form(media_type="multipart/form-data")
_ANSWER: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "Server-sent events, each one `data:` line of JSON: any number of `{delta}`, then either "
        "`{done: true, truncated, tokens}` or `{error, detail}`. With `stream` false, one JSON document. "
        "Without a key the status is 409 (`not_configured`), and past the budget 429 (`budget_exceeded`).",
        "content": {EVENT_STREAM: {"schema": {"type": "string"}}},
    }
}


@router.post("/check")
async def check_code(body: schemas.CheckRequest, tenant: CurrentTenant, checker: CheckerDep) -> schemas.CheckResult:
    """Check the syntax of a function's file. The code is never run."""
    chosen = language(body.language) if body.language.strip() else None
    if chosen and not body.path:
        return await checker.check(tenant.namespace, chosen, body.code.encode())
    return await checker.check_file(tenant.namespace, body.path, body.code.encode(), is_handler=body.handler)


@router.post("/lint-archive")
async def lint_archive(
    form: Annotated[schemas.ArchiveForm, _UPLOAD], tenant: CurrentTenant, checker: CheckerDep, fission: FissionDep
) -> schemas.LintResult:
    """Check the syntax, entrypoint and language of a zip. At most 2 MiB of it is unpacked."""
    replaced = await archives.replaced_function(fission, tenant.namespace, form)
    return await archives.lint(checker, tenant.namespace, form, replaced)


@router.get("/status")
async def assistant_status(tenant: CurrentTenant, assistant: AssistantDep) -> schemas.AssistantStatus:
    """Whether the assistant is configured, and the tenant's budget."""
    return await assistant.status(tenant.namespace)


@router.post("/explain-archive", response_model=schemas.Answer, responses=_ANSWER)
async def explain_archive(
    form: Annotated[schemas.ExplainArchiveForm, _UPLOAD],
    request: Request,
    tenant: CurrentTenant,
    checker: CheckerDep,
    assistant: AssistantDep,
    fission: FissionDep,
) -> Response:
    """Send up to 20 KB of a zip's source files to the language model, and ask what they do."""
    assistant.require_configured()
    replaced = await archives.replaced_function(fission, tenant.namespace, form)
    upload = await archives.read_upload(checker, tenant.namespace, form, replaced)
    answer = assistant.answer(tenant.namespace, prompts.for_archive(upload.language, archives.excerpt(upload)))
    return await respond(answer, stream=form.stream, accept=request.headers.get("accept", ""))


@router.post("/ask", response_model=schemas.Answer, responses=_ANSWER)
async def ask_assistant(
    body: schemas.AskRequest, request: Request, tenant: CurrentTenant, assistant: AssistantDep
) -> Response:
    """Ask the language model to write, explain or fix a function, or anything else."""
    project = await asyncio.to_thread(excerpt_of, body) if body.files else None
    answer = assistant.answer(tenant.namespace, prompts.for_question(body, project))
    accept, left_out = request.headers.get("accept", ""), project.left_out if project else ()
    return await respond(answer, stream=body.stream, accept=accept, left_out=left_out)
