"""Reading and writing zips: other tools' forms, damage and limits."""

import contextlib
import hashlib
import io
import random
import struct
import tempfile
import tracemalloc
import unicodedata
import zipfile
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core.errors import InvalidInput, TooLarge
from pulumi_fission.core.packaging import Archive, Tree, language
from tests.packaging.zipping import Executable, Link, contents_of, make_zip

MIB = 2**20
CODE = {"main.py": "m", "lib/é.py": "e"}
SEEDED = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    "entries",
    [
        pytest.param({"./": "", "./main.py": "m", "lib/": "", "./lib//é.py": "e"}, id="dot"),
        pytest.param({"fn/fn/main.py": "m", "fn/fn/lib/é.py": "e", "empty/": ""}, id="top-folders"),
        pytest.param(
            {
                "fn/main.py": "m",
                unicodedata.normalize("NFD", "fn/lib/é.py").encode(): "e",
                ".DS_Store": "",
                "__MACOSX/fn/._main.py": "",
            },
            id="macos",
        ),
        pytest.param(
            {"fn\\": "", "fn\\main.py": "m", "fn\\lib\\é.py".encode("cp437"): "e", "fn\\Thumbs.db": ""}, id="windows"
        ),
        pytest.param(
            {"fn/.fissionignore": "logs/\r\n", "fn/logs/a": "", "fn/main.py": "m", "fn/lib/é.py": "e"}, id="ignore-file"
        ),
    ],
)
def test_zips_as_people_make_them(entries):
    tree = Tree.from_zip(make_zip(entries))
    assert contents_of(tree) == CODE
    assert tree.digest == Tree.from_files(CODE).digest


def test_a_name_in_a_code_page_is_taken_from_its_unicode_field():
    raw, real = "файл.py".encode("cp866"), "файл.py".encode()
    field = struct.pack("<HHBI", 0x7075, 5 + len(real), 1, zlib.crc32(raw)) + real
    assert Tree.from_zip(make_zip({raw: ""}, extra=field)).paths == ("файл.py",)


def test_a_lone_python_package_keeps_its_folder():
    assert Tree.from_zip(make_zip({"x/app/__init__.py": "", "x/app/main.py": ""})).paths == (
        "app/__init__.py",
        "app/main.py",
    )


def test_stored_archives_keep_their_paths():
    entries = {"top/.DS_Store": "", "top/a\\b": "", "top/e\u0301": ""}
    assert Tree.from_zip(make_zip(entries), as_uploaded=False).paths == tuple(entries)


def test_links_in_a_zip_become_copies():
    entries = {"lib/tool": Executable("t"), "bin/tool": Link("../alias/tool"), "alias": Link("lib")}
    tree = Tree.from_zip(make_zip(entries))
    assert contents_of(tree) == {"alias/tool": "t", "bin/tool": "t", "lib/tool": "t"}
    assert all(file.executable for file in tree.files.values())


def with_central_field(data, offset, layout, value):
    patched = bytearray(data)
    struct.pack_into(layout, patched, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(patched)


ONE = make_zip({"main.py": "x" * 1000}, zipfile.ZIP_STORED)
REFUSED = {
    "parent": (make_zip({"a/../../x": ""}), "escapes its folder"),
    "parent-by-backslash": (make_zip({"..\\x": ""}), "escapes its folder"),
    "absolute": (make_zip({"/etc/x": ""}), "escapes its folder"),
    "drive": (make_zip({"C:\\x": ""}), "escapes its folder"),
    "link-outside": (make_zip({"a": Link("../x")}), "leads outside"),
    "link-absolute": (make_zip({"a": Link("/x")}), "leads outside"),
    "link-dangling": (make_zip({"a": Link("x")}), "is dangling"),
    "link-loop": (make_zip({"a": Link("b"), "b": Link("a")}), "cycle"),
    "link-up": (make_zip({"a/x": Link("../b"), "b/x": Link("../a")}), "cycle"),
    "file-and-folder": (make_zip({"a": "", "a/b": ""}), "both a file and a folder"),
    "encrypted": (with_central_field(ONE, 8, "<H", 1), "without a password"),
    "lzma": (make_zip({"a": ""}, zipfile.ZIP_LZMA), "LZMA"),
    "truncated": (ONE[:-30], "damaged"),
    "changed": (ONE.replace(b"xxxx", b"xxxy", 1), "damaged.*main.py"),
    "larger-than-it-claims": (with_central_field(ONE, 24, "<I", 10), "damaged"),
    "smaller-than-it-claims": (with_central_field(ONE, 24, "<I", 2000), "damaged"),
    "not-a-zip": (b"def main(): pass", "not a zip"),
    "nothing": (b"", "not a zip"),
    "no-files": (make_zip({"__MACOSX/._a": "", "a/": ""}), "no files"),
}


@pytest.mark.parametrize(("data", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_zip_is_refused_with_its_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        Tree.from_zip(data)


@pytest.mark.parametrize("as_uploaded", [True, False])
def test_the_size_limit_needs_no_unpacking(as_uploaded):
    with pytest.raises(TooLarge, match=r"expands to 300 MiB .* limit is 256 MiB"):
        Tree.from_zip(with_central_field(ONE, 24, "<I", 300 * MIB), as_uploaded=as_uploaded)


def test_entries_are_counted_whatever_the_zip_claims():
    def claiming_one_entry(archive, repeats=1):
        start, end = archive.index(b"PK\x01\x02"), archive.index(b"PK\x05\x06")
        directory = archive[start:end] * repeats
        ending = struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, 1, 1, len(directory), start, 0)
        return archive[:start] + directory + ending

    assert Tree.from_zip(claiming_one_entry(make_zip(dict.fromkeys("abc", "x")))).paths == ("a", "b", "c")
    with pytest.raises(TooLarge, match="over 50,000 entries"):
        Tree.from_zip(claiming_one_entry(ONE, repeats=50_001))


def test_links_count_against_the_limits():
    entries = {"0/x": "x" * MIB} | {f"{level + 1}/{name}": Link(f"../{level}") for level in range(9) for name in "abcd"}
    with pytest.raises(TooLarge, match="256 MiB"):
        Tree.from_zip(make_zip(entries))


@SEEDED
@given(st.lists(st.tuples(st.integers(0, 2**16), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_is_an_input_error(changes):
    data = bytearray(make_zip({"é/main.py": "print(1)" * 9, "é/link": Link("main.py"), "é/.fissionignore": "[a]*"}))
    for place, value in changes:
        data[place % len(data)] = value
    with contextlib.suppress(InvalidInput):
        assert Tree.from_zip(bytes(data)).digest.startswith("sha256:")


def test_our_zips_are_deterministic_and_readable_by_other_users():
    tree = Tree.from_zip(make_zip({"run.sh": Executable("r"), "é.py": "e"}))
    again = Tree.from_zip(make_zip({"é.py": "e", "run.sh": Executable("r")}, zipfile.ZIP_STORED))
    archive = Archive.zip(tree)
    assert archive.is_zip
    assert archive.sha256 == Archive.zip(again).sha256 == hashlib.sha256(archive.read()).hexdigest()
    entries = zipfile.ZipFile(io.BytesIO(archive.read())).infolist()
    assert [(each.filename, each.external_attr >> 16, each.date_time[0]) for each in entries] == [
        ("run.sh", 0o100755, 1980),
        ("é.py", 0o100644, 1980),
    ]


@pytest.fixture
def temporary_files(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return lambda: list(folder.iterdir())


def test_200_mib_are_streamed_there_and_back(tmp_path, temporary_files):
    source = tmp_path / "src"
    source.mkdir()
    (source / "main.py").write_text("def main(): pass")
    with (source / "model.bin").open("wb") as model:
        model.writelines([random.Random(1).randbytes(MIB)] * 180)
    (source / "zeros").write_bytes(bytes(20 * MIB))
    python = language("python")
    tracemalloc.start()
    try:
        tree = Tree.from_folder(source)
        with python.bundle(tree).archive() as archive:
            assert 180 * MIB < archive.size < 181 * MIB
            back = python.unbundle(archive)
        assert back.digest == tree.digest
        assert tracemalloc.get_traced_memory()[1] < 8 * MIB
    finally:
        tracemalloc.stop()
    assert not temporary_files()


@pytest.mark.parametrize("chunks", [0, 1, 5])
def test_a_spool_keeps_the_bytes_and_leaves_no_file(chunks, temporary_files):
    chunk = random.Random(2).randbytes(MIB // 2)
    with Archive.spool() as finished, Archive.spool() as abandoned:
        for _ in range(chunks):
            finished.write(chunk)
            abandoned.write(chunk)
        archive = finished.finish()
    with archive:
        assert (archive.read(), archive.size, archive.is_zip) == (chunk * chunks, len(chunk) * chunks, False)
        assert len(temporary_files()) == (chunks == 5)
    assert not temporary_files()


def test_a_users_archive_is_shipped_as_it_is_and_never_removed(tmp_path):
    (tmp_path / "a.jar").write_bytes(ONE)
    with Archive.of_file(tmp_path / "a.jar") as archive:
        assert archive.read() == ONE
    assert (tmp_path / "a.jar").exists()
    with pytest.raises(InvalidInput, match=r"Cannot read the archive .*b\.jar"):
        Archive.of_file(tmp_path / "b.jar")
