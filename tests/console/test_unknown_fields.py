"""Request bodies that no Go client sends refuse a field that they do not have."""

import pytest
from pydantic import ValidationError

from console_api.api_tokens.schemas import NewApiToken
from console_api.assist.schemas import AskRequest
from console_api.functions.schemas import FilesChange, NewFunctionFromCode


@pytest.mark.parametrize(
    ("model", "body", "key"),
    [
        (FilesChange, {"changes": [{"path": "main.py", "mode": "644", "content": "new"}]}, "content"),
        (FilesChange, {"changes": [{"path": "b.py", "text": "", "source": "a.py"}]}, "source"),
        (FilesChange, {"changes": [], "revision": 1}, "revision"),
        (NewFunctionFromCode, {"name": "a", "files": [{"path": "a.sh", "text": "", "mod": "755"}]}, "mod"),
        (AskRequest, {"prompt": "why", "files": [{"path": "a.py", "code": "x"}]}, "code"),
        (NewApiToken, {"name": "ci", "roles": "viewer"}, "roles"),
        (NewApiToken, {"name": "ci", "expiresIn": "1h"}, "expiresIn"),
    ],
)
def test_a_mistyped_field_is_named(model, body, key):
    with pytest.raises(ValidationError, match=f"'{key}' is not a field. The fields are "):
        model.model_validate(body)


def test_letter_case_and_null_are_still_free_and_released_bodies_still_take_any_field():
    change = FilesChange.model_validate({"Changes": [{"PATH": "b", "From": "a", "text": None}], "verify": None})
    assert (change.changes[0].path, change.changes[0].source) == ("b", "a")
    assert NewFunctionFromCode.model_validate({"name": "a", "language": "go", "code": "x", "other": 1}).name == "a"
