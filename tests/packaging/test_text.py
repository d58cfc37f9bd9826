"""Decoding users' files. test_folders.py covers each encoding that editors save."""

import pytest

from pulumi_fission.core.packaging import decode_text
from pulumi_fission.core.packaging.ignore import IgnoreRules


@pytest.mark.parametrize("text", ["é", "# cafÉ\nsix\n", "return 'Zo€'", '<meta charset="windows-1252">Zoë'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_short_file_is_not_taken_for_another_encoding(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file_logs_nothing(encoding, caplog):
    assert decode_text("".encode(encoding)) == ""
    assert not caplog.records


def test_a_comment_in_an_unknown_encoding_stays_one_line():
    assert decode_text("# モジュール\nsix\n".encode("shift_jis")).splitlines()[1:] == ["six"]


@pytest.mark.parametrize(
    "contents",
    ["key.pem\r\n*.log\r\n".encode("utf-16") + b"\n", b"key.pem\n" + "*.log\r\n".encode("utf-16-le")],
    ids=["a byte added to UTF-16", "UTF-16 added to UTF-8"],
)
def test_an_ignore_file_that_two_shells_wrote_still_applies(contents):
    rules = IgnoreRules().extended(contents)
    assert [rules.ignores(name, is_folder=False) for name in ("key.pem", "a.log", "main.py")] == [True, True, False]
