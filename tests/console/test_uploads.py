"""What is kept of an upload during its deploy."""

import io

import pytest
from starlette.datastructures import UploadFile

from console_api.functions.schemas import NewFile
from console_api.functions.uploads import saved_zip
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging import Tree


async def test_an_error_names_the_zip_as_its_sender_did():
    with pytest.raises(InvalidInput, match=r"Cannot read the archive mine\.zip:"):
        async with saved_zip(UploadFile(io.BytesIO(b"PK"), filename="mine.zip")) as (path, _):
            path.unlink()
            Tree.from_zip(path)


@pytest.mark.parametrize("given", [{"text": "hi"}, {"base64": "aGk="}])
def test_a_file_is_kept_only_as_its_bytes(given):
    file = NewFile(path="a.txt", **given)
    assert (file.contents, file.text, file.base64) == (b"hi", None, None)
