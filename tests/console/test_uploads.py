"""An uploaded zip's temporary file."""

import io

import pytest
from starlette.datastructures import UploadFile

from console_api.functions.uploads import saved_zip
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging import Tree


async def test_an_error_names_the_zip_as_its_sender_did():
    with pytest.raises(InvalidInput, match=r"Cannot read the archive mine\.zip:"):
        async with saved_zip(UploadFile(io.BytesIO(b"PK"), filename="mine.zip")) as (path, _):
            path.unlink()
            Tree.from_zip(path)
