"""Reading a source folder: clutter, `.fissionignore`, links and digests."""

import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.packaging.ignore import IgnoreRules
from tests.packaging.zipping import contents_of
from tests.runtimes.pods import lay_out

CLUTTER = [
    ".git/config",
    "sub/.git",
    ".venv/lib/x.py",
    "env/pyvenv.cfg",
    ".env",
    "sub/.env.local",
    "__pycache__/main.cpython-313.pyc",
    ".mypy_cache/x",
    ".pytest_cache/x",
    "node_modules/.cache/x",
    ".DS_Store",
    "._main.py",
    "Thumbs.db",
    ".main.py.swp",
]


def folder_of(root, paths, ignore=None):
    lay_out(root, dict.fromkeys(paths, "x") | ({".fissionignore": ignore} if ignore else {}))
    return Tree.from_folder(root).paths


def test_clutter_stays_out(tmp_path):
    kept = (".npmrc", "main.py", "node_modules/a/index.js", "venv/real.py")
    assert folder_of(tmp_path, [*CLUTTER, *kept]) == kept


def test_clutter_comes_back_only_by_name(tmp_path):
    paths = folder_of(tmp_path, [*CLUTTER, "main.py", "sub/a.py", "a.txt"], "*\n!*/\n!*.py\n!.env\n")
    assert paths == (".env", "main.py", "sub/a.py")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \r\n"])
def test_the_ignore_file_is_read_as_editors_save_it(tmp_path, encoding, newline):
    ignore = newline.join(["*.log", "# a.py", "!keep.log", "/café/", "./notes.txt"]).encode(encoding)
    paths = ["a.log", "a.py", "café/x", "keep.log", "notes.txt", "sub/b.log", "sub/café/x"]
    assert folder_of(tmp_path, paths, ignore) == ("a.py", "keep.log", "sub/café/x")


GLOBS = [
    "a",
    "b",
    "*",
    "**",
    "?",
    "*.c",
    "a*",
    "[ab]",
    "[!a]",
    "[a-c]*",
    "*a*c",
    r"\#",
    "a.c",
    "[",
    "a b",
    "[[:alpha:]]",
]
PATTERNS = st.builds(
    lambda start, globs, end: start + "/".join(globs) + end,
    st.sampled_from(["", "", "!", "/", "!/", "#"]),
    st.lists(st.sampled_from(GLOBS), min_size=1, max_size=3),
    st.sampled_from(["", "", "/", " "]),
)


def test_patterns_mean_what_they_mean_to_git(tmp_path):
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/b/"]
    lay_out(tmp_path, {folder + name: "" for folder in folders for name in ["c", "a.c", "#", "a b", "abc"]})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.lists(PATTERNS, max_size=4), st.lists(PATTERNS, max_size=2))
    def agree(top, nested):
        lay_out(tmp_path, {".fissionignore": "\n".join([*top, "!/c"]), "a/.fissionignore": "\n".join(nested)})
        command = ["git", "ls-files", "-oz", "--exclude-per-directory=.fissionignore", "-x", ".fissionignore"]
        listed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
        assert set(Tree.from_folder(tmp_path).paths) == set(filter(None, listed.split("\0")))

    agree()


def test_a_pattern_with_many_stars_ends():
    rules = IgnoreRules().extended(b"*a" * 50 + b"*b\n" + b"**/a/" * 30 + b"b/*")
    assert not rules.ignores("a/" * 60 + "a" * 250, is_folder=False)


def test_links_inside_the_folder_are_followed(tmp_path):
    root = lay_out(tmp_path / "src", {"lib/a.py": "a"})
    (root / "lib/a.py").chmod(0o700)
    (root / "main.py").symlink_to("lib/a.py")
    (root / "copy").symlink_to(root / "lib")
    (tmp_path / "alias").symlink_to(root)
    tree = Tree.from_folder(tmp_path / "alias")
    assert contents_of(tree) == {"copy/a.py": "a", "lib/a.py": "a", "main.py": "a"}
    assert tree.files["main.py"].executable


def test_every_bad_link_is_named_until_it_is_ignored(tmp_path):
    root = lay_out(tmp_path / "src", {"main.py": "", "a/x": "", "b/x": ""})
    (tmp_path / "src-secret").write_text("")
    links = {
        "gone": "nowhere",
        "out": "../src-secret",
        "loop": "loop",
        "a/up": "..",
        "a/to-b": "../b",
        "b/to-a": "../a",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    with pytest.raises(InvalidInput) as raised:
        Tree.from_folder(root)
    for fault in [
        "'gone' (to 'nowhere') is dangling",
        "'out' (to '../src-secret') leads outside",
        "'loop' (to 'loop') is part of a cycle",
        "'a/up' (to '..') is part of a cycle",
        "'a/to-b/to-a' (to '../a') is part of a cycle",
        "'pipe' is a pipe",
    ]:
        assert fault in str(raised.value)
    (root / ".fissionignore").write_text("\n".join([*links, "pipe"]))
    assert Tree.from_folder(root).paths == ("a/x", "b/x", "main.py")


def test_a_folder_that_is_missing_empty_or_a_file_is_refused(tmp_path):
    lay_out(tmp_path, {"only-clutter/.env": "", "file": ""})
    for name, cause in {"missing": "does not exist", "only-clutter": "no files", "file": "not a folder"}.items():
        with pytest.raises(InvalidInput, match=cause):
            Tree.from_folder(tmp_path / name)


def test_a_file_that_vanishes_is_named(tmp_path):
    tree = Tree.from_folder(lay_out(tmp_path, {"main.py": ""}))
    (tmp_path / "main.py").unlink()
    with pytest.raises(InvalidInput, match=r"Cannot read .*main\.py"):
        _ = tree.digest


def test_the_digest_is_of_paths_executable_bits_and_contents(tmp_path):
    file = lay_out(tmp_path / unicodedata.normalize("NFD", "é.py"), "a")
    digest = Tree.from_files({"é.py": "a"}).digest
    # Pulumi state holds these: a change would redeploy everybody's functions.
    assert digest == "sha256:6db46b56d50412977fe4cfe4a9d84662a40fb97615445f2efb714b10d20f25b1"
    assert Tree.from_files({"é.py": "a"}).manifest == {"é.py": "73d2b71e4cd4"}
    file.chmod(0o600)
    os.utime(file, (0, 0))
    (tmp_path / "empty").mkdir()
    assert Tree.from_folder(tmp_path).digest == digest
    file.chmod(0o700)
    others = [Tree.from_folder(tmp_path), Tree.from_files({"e.py": "a"}), Tree.from_files({"é.py": "b"})]
    assert len({digest, *(tree.digest for tree in others)}) == 4


def test_a_written_tree_reads_back_the_same_even_with_clutter(tmp_path):
    tree = Tree.from_files(dict.fromkeys([*CLUTTER, "main.py", "a [1]*/._x y "], "x"))
    tree.write_to(tmp_path / "out")
    assert Tree.from_folder(tmp_path / "out").digest == tree.digest


def test_names_do_not_depend_on_the_locale(tmp_path):
    script = (
        "from pulumi_fission.core.packaging import Tree\n"
        "Tree.from_files({'\\xe9.py': 'a'}).write_to('.')\n"
        "print(Tree.from_folder('.').digest)"
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=ascii_only, text=True)
    assert printed.strip() == Tree.from_folder(tmp_path).digest == Tree.from_files({"é.py": "a"}).digest


def test_writing_follows_no_link_out_of_the_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/lib").symlink_to(tmp_path)
    with pytest.raises(InvalidInput, match="outside"):
        Tree.from_files({"lib/x": ""}).write_to(tmp_path / "out")
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"../x": ""},
        {"/x": ""},
        {"": ""},
        {"a\0": ""},
        {"x" * 256: ""},
        {"\udc80": ""},
        {"a": "\ud800"},
        {"a": "", "a/b": ""},
    ],
)
def test_files_that_no_disk_could_hold_are_refused(files):
    with pytest.raises(InvalidInput):
        Tree.from_files(files)
