"""Tells which files may hold a secret, and so are kept from the language model."""

import posixpath
import re

from pulumi_fission.core.packaging import LANGUAGES

SOURCE_SUFFIXES = tuple(suffix for each in LANGUAGES.values() for suffix in each.suffixes)
DEPS_FILES = {each.deps_file for each in LANGUAGES.values()} | {"pyproject.toml"}

# Any tool may keep its credentials in a hidden file or folder, so only those known to be harmless are shown.
_HARMLESS_HIDDEN = re.compile(
    r"\.(\w+ignore|editorconfig|gitattributes|fissionproject|nvmrc|\w+-version|flake8|ruff\.toml|rubocop\.yml|rspec"
    r"|(babel|eslint|prettier|swc|mocha|pylint)rc(\.\w+)?|well-known)"
)
_SECRET_NAME = re.compile(
    r".*\.(env|vars|pem|key|p8|p12|pfx|ppk|jks|keystore|tfvars|tfstate|kubeconfig|htpasswd)(\.(json|bak|backup|local))?"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|kubeconfig|htpasswd|_netrc|pgpass\.conf|auth\.json|pip\.(conf|ini)"
    r"|(local\.settings|appsettings.*)\.json|wp-config\.php"
)
_SECRET_WORD = re.compile(r"secret|credential|passw(or)?d|token|(api|access|private)[-_]?key|service[-_]?account")
_SETTINGS_SUFFIXES = {"", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".cnf", ".conf", ".properties", ".txt"}
_SECRET_SETTING = re.compile(
    r"""(secret|passw(or)?d|token|(api|access|private|secret)[-_]?key)["']?[ \t]*+[:=][ \t]*+["']?+[^\s"'{\[$]""",
    re.IGNORECASE,
)
_PRIVATE_KEY = "PRIVATE KEY-----"
_PASSWORD_IN_URL = re.compile(r"://(?!git@)[^/\s@]{1,1000}@")


def has_secret_name(path: str) -> bool:
    names = path.lower().replace("\\", "/").split("/")
    if any(name.startswith(".") and name != "." and not _HARMLESS_HIDDEN.fullmatch(name) for name in names):
        return True
    return bool(_SECRET_NAME.fullmatch(names[-1]) or (_is_settings(path) and _SECRET_WORD.search(path.lower())))


def holds_secret(path: str, text: str) -> bool:
    if has_secret_name(path):
        return True
    # Source code is what the user asks about. Another file may hold a key, or a registry's password.
    if path.endswith(SOURCE_SUFFIXES):
        return False
    return _PRIVATE_KEY in text or bool(
        _PASSWORD_IN_URL.search(text) or (_is_settings(path) and _SECRET_SETTING.search(text))
    )


def _is_settings(path: str) -> bool:
    """A dependency file is not one, since it may name a library such as `jsonwebtoken`."""
    name = posixpath.basename(path)
    return name not in DEPS_FILES and posixpath.splitext(name)[1].lower() in _SETTINGS_SUFFIXES
