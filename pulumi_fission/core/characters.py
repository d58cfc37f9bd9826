"""Names the characters for which a name or a path is refused. Some are invisible, or look like allowed ones."""

import re

_MOST_NAMED = 5
_ONE = r"""(?:'(?:\\.|[^'\\])+'|"'")(?: \(U\+[0-9A-F]+\))?"""
_NAMED = re.compile(rf"; it cannot hold {_ONE}(?:, {_ONE})*(?: and others)?")


def unwanted(text: str, allowed: str) -> str:
    """The end of a refusal, as in "; it cannot hold '_', 'é' (U+00E9)". Empty if each character matches `allowed`."""
    found = [character for character in dict.fromkeys(text) if not re.fullmatch(allowed, character)]
    named = [repr(each) if each.isascii() else f"{each!r} (U+{ord(each):04X})" for each in found[:_MOST_NAMED]]
    return f"; it cannot hold {', '.join(named)}{' and others' if found[_MOST_NAMED:] else ''}" if found else ""


def without_unwanted(message: str) -> str:
    """The message without what `unwanted` added, for when the refused text is a secret."""
    return _NAMED.sub("", message)
