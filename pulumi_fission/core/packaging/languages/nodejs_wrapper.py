"""Recovers a user's Node.js code from the wrapper that the earlier console, written in Go, deployed it in.

That console's `main.js` holds the code as a JSON string, and passes it to `new Function("module", ...)`.
"""

import json
import re

from pulumi_fission.core.packaging.file import File
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.text import decode_text

_WRAPPER_MANIFEST = re.compile(r'\s*\{\s*"type"\s*:\s*"module"\s*\}\s*')
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_WRAPPER_CALL = re.compile(
    rf"""new Function\(\s*+['"]module['"]\s*+,\s*+(?:['"]\w++['"]\s*+,\s*+){{1,8}}({_STRING}|[\w$]++)\s*+\)"""
)


def without_wrapper(tree: Tree) -> Tree:
    """The user's own files if `tree` is such a wrapper, and otherwise `tree` itself."""
    is_wrapper = "main.js" in tree and set(tree.paths) <= {"main.js", "package.json"}
    code = _wrapped_code(decode_text(tree.read("main.js"))) if is_wrapper else None
    if code is None:
        return tree
    files = {**tree.files, "main.js": File.of(code)}
    if "package.json" in files and _WRAPPER_MANIFEST.fullmatch(decode_text(tree.read("package.json"))):
        del files["package.json"]
    return Tree(files)


def _wrapped_code(wrapper: str) -> bytes | None:
    call = _WRAPPER_CALL.search(wrapper)
    if call and not call[1].startswith('"'):
        call = re.search(rf"\b(?:const|let|var)\s++{re.escape(call[1])}\s*+=\s*+({_STRING})[ \t]*[;\n]", wrapper)
    try:
        return str(json.loads(call[1])).encode() if call else None
    except ValueError:
        return None
