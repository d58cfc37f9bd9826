"""Files that are not source code are checked by the parser for their type."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console_api.assist import worker
from console_api.assist.checker import Checker
from console_api.assist.file_types import file_type
from console_api.assist.settings import AssistSettings
from pulumi_fission.templates import TEMPLATES

SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)
PIP = "-r a.txt\n./lib\nsix==1 \\\n  --hash=sha256:0  # pinned\nx @ https://h/x.zip\ny[z]>=1; os_name=='nt'\n"
# Good text, then text with a fault on its last line.
FILES = {
    "package.json": ('{"a": 1}', '{\n"a": 1,}'),
    "Composer.JSON": ("", "[]"),
    "data/x.json": ('["NaN"]', '["NaN",\nNaN]'),
    "pyproject.toml": ("[a]\nb = 1\n", "[a]\nb = = 1"),
    "config.yml": ("a: !Ref b\n---\nc: 1\n", "a: 1\nb: c: d"),
    "requirements-dev.txt": (PIP, f"{PIP}flask=3"),
}


@pytest.mark.parametrize("path", FILES)
async def test_a_fault_is_found_on_its_line_also_in_a_file_from_windows(path):
    good, bad = ("\ufeff" + text.replace("\n", "\r\n") for text in FILES[path])
    assert worker.parse(file_type(path), good.encode()) == []
    result = await Checker(AssistSettings(check_timeout="60s")).check_file("tenant", path, bad.encode())
    assert [error.line for error in result.errors] == [bad.count("\n") + 1]


def test_a_file_is_not_given_to_a_parser_that_would_refuse_good_text():
    assert {file_type(path) for path in ("tsconfig.base.json", "src/a.ts", "go.mod", "notes.txt")} == {None}
    assert [file_type(path) for path in ("Gemfile", "config.ru", "lib/A.pm")] == ["ruby", "ruby", "perl"]
    for template in TEMPLATES.values():
        for path, file in template.read().files.items():
            if (kind := file_type(path)) in ("json", "manifest", "toml", "yaml", "requirements"):
                assert worker.parse(kind, file.read()) == [], path


@SEEDED
@given(st.sampled_from(list(FILES)), st.text('{}[]"\\:,=#-&*!ab1 \n\r\0é'))
def test_any_text_gets_a_verdict(path, text):
    assert all(line >= 1 and message for line, _, message in worker.parse(file_type(path), text.encode()))


@SEEDED
@given(st.dictionaries(st.text(), st.lists(st.text() | st.integers() | st.none())))
def test_any_json_object_is_a_manifest(document):
    assert worker.parse("manifest", json.dumps(document, ensure_ascii=False).encode()) == []
