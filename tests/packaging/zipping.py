"""Zips as other tools write them."""

import io
import stat
import zipfile


class _RawName(zipfile.ZipInfo):
    """A name in any encoding, without the flag that says UTF-8."""

    def __init__(self, raw):
        super().__init__(raw.decode("cp437"))
        self.raw = raw

    def _encodeFilenameFlags(self):
        return self.raw, self.flag_bits


class Link(str):
    pass


class Executable(str):
    pass


def make_zip(entries, method=zipfile.ZIP_DEFLATED, extra=b""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in entries.items():
            info = _RawName(name) if isinstance(name, bytes) else zipfile.ZipInfo(name)
            info.extra = extra
            mode = {Link: stat.S_IFLNK | 0o777, Executable: stat.S_IFREG | 0o700}.get(type(contents), 0o600)
            info.external_attr = mode << 16
            archive.writestr(info, contents, method)
    return buffer.getvalue()


def contents_of(tree):
    return {path: tree.read(path).decode() for path in tree.paths}
