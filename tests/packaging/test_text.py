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
    ("key", "contents"),
    [
        ("ключ.pem", "ключ.pem\r\n*.log\r\n".encode("utf-16") + b"\n"),
        ("ключ.pem", "ключ.pem\n".encode() + "*.log\r\n".encode("utf-16-le")),
        ("clé.pem", "clé.pem\n*.log\n".encode("cp1252") + b"# \x81\n"),
    ],
    ids=["a byte added to UTF-16", "UTF-16 added to UTF-8", "a byte that Windows-1252 lacks"],
)
def test_an_ignore_file_in_mixed_encodings_still_applies(key, contents):
    rules = IgnoreRules().extended(contents)
    assert [rules.ignores(name, is_folder=False) for name in (key, "a.log", "main.py")] == [True, True, False]
