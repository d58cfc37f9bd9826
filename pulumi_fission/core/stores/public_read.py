"""Reads the start of an archive as Fission's fetcher would: a plain GET with no credentials, following redirects."""

import json
import re
from dataclasses import dataclass
from enum import Enum

import aiohttp
from yarl import URL

COMPARED_BYTES = 1024
READ_SECONDS = 10.0


class Outcome(Enum):
    READ = "read"
    DENIED = "denied"  # Another caller, such as the cluster, may be let in.
    WRONG = "wrong"
    NO_ANSWER = "no answer"


@dataclass(frozen=True)
class Answer:
    """What a caller without credentials got. `is_s3_error` means that a store answered, and no other web server."""

    outcome: Outcome
    words: str = ""
    is_s3_error: bool = False


async def read_publicly(url: str, expected_start: bytes | None) -> Answer:
    # No proxy from the environment, whose refusal would pass for the store's.
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=READ_SECONDS)) as session,
            session.get(URL(url, encoded=url.isascii())) as response,
        ):
            start = b""
            while len(start) < COMPARED_BYTES and (chunk := await response.content.read(COMPARED_BYTES - len(start))):
                start += chunk
    except aiohttp.ClientSSLError:
        return Answer(Outcome.NO_ANSWER, "has a certificate that is not trusted here")
    except (aiohttp.ClientError, TimeoutError):
        return Answer(Outcome.NO_ANSWER, "cannot be reached from here")
    if response.status < 300:
        is_same = expected_start in (None, start)
        return Answer(Outcome.READ) if is_same else Answer(Outcome.WRONG, "answers with something else")
    code = re.search(rb"<Error>\s*<Code>(\w{1,60})</Code>", start)
    words = f"answers {response.status}{f' {code[1].decode()}' if code else ''} to a caller without credentials"
    if response.status >= 500 or response.status in (408, 429):
        return Answer(Outcome.NO_ANSWER, words)
    return Answer(Outcome.DENIED if response.status in (401, 403) else Outcome.WRONG, words, code is not None)


def may_admit_anybody(policy: str) -> bool:
    """Whether a bucket policy allows something, on any condition, to callers without credentials."""
    statements = json.loads(policy).get("Statement") or []
    return any(
        each.get("Effect") == "Allow" and ("NotPrincipal" in each or '"*"' in json.dumps(each.get("Principal")))
        for each in (statements if isinstance(statements, list) else [statements])
    )
