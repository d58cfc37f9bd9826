"""Zips that hold exactly a function's files, as the console's downloads do."""

import io
import zipfile

import pytest

from pulumi_fission.core.packaging import Archive, Tree

FILES = {"site/main.py": "old", "site/.fissionignore": "*.png\n.env\n", "site/logo.png": "", "site/café.txt": ""}


def edited(changes):
    """The paths that an upload gives, after a tool that keeps the comment has rewritten the zip."""
    buffer = io.BytesIO()
    with Archive.zip(Tree.from_files(FILES), exact=True) as exact, zipfile.ZipFile(buffer, "w") as new:
        new.comment = zipfile.ZipFile(io.BytesIO(exact.read())).comment
        for path, text in reversed((FILES | changes).items()):
            if text is not None:
                new.writestr(path, text)
    return set(Tree.from_zip(buffer.getvalue()).paths)


def test_it_stays_exact_while_its_paths_do():
    assert set(Tree.from_zip(Archive.zip(Tree.from_files(FILES), exact=True)).paths) == set(FILES)
    assert edited({"site/main.py": "new", "site/": ""}) == set(FILES)


@pytest.mark.parametrize(
    ("changes", "paths"),
    [
        ({"site/.env": "", "site/.DS_Store": "", "site\\lib\\a.py": ""}, {"main.py", "café.txt", "lib/a.py"}),
        ({"site/café.txt": None}, {"main.py"}),
        ({"site/.fissionignore": "*.txt\n"}, {"main.py", "logo.png"}),
    ],
    ids=["added", "removed", "ignore-file"],
)
def test_once_edited_it_is_read_like_any_upload(changes, paths):
    assert edited(changes) == paths
