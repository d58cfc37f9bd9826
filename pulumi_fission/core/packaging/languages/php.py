"""Bundles PHP code for Fission's php-env."""

import codecs
import json
import re
from typing import Any

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import quote
from pulumi_fission.core.packaging.languages.adapter import STEM, Adapter, adapter_source
from pulumi_fission.core.packaging.languages.base import Entry, Language, find_file, source_text
from pulumi_fission.core.packaging.languages.build import Build, require_local_paths
from pulumi_fission.core.packaging.languages.reuse import NO_REUSE, Installer, reuse_key
from pulumi_fission.core.packaging.project import LocalPath, Project, as_strings, as_tables, join_path, table_at
from pulumi_fission.core.packaging.tree import Tree
from pulumi_fission.core.text import recode_wide_text

_FILES = ("main.php", "index.php", "handler.php")
_HANDLERS = ("handler", "main")
_DECLARATION = re.compile(
    r"^(?:<\?php\s++)?(?:function\s++&?|(?:final |abstract )?(?:class|interface|trait|enum)\s++)(\w+)\s*+[({a-z:]",
    re.MULTILINE | re.IGNORECASE,
)
_PHP_BLOCK = re.compile(r"<\?(?:php|=).*?(?:\?>|\Z)", re.DOTALL | re.IGNORECASE)
_PLATFORM = re.compile(r"php(-[^/]*)?|(ext|lib|composer)-[^/]*", re.IGNORECASE)


def _declares(code: str, function: str) -> bool:
    name = re.escape(function.rpartition("\\")[2])
    return re.search(rf"\bfunction\s++&?\s*+{name}\s*+\(", code, re.IGNORECASE) is not None


def _install_steps(project: Project, manifest: dict[str, Any], repositories: list[dict[str, Any]]) -> str:
    """Shell lines for `composer install`. The project's scripts and its autoloader are left out of what is reused."""
    config, scripts = table_at(manifest, "config"), table_at(manifest, "scripts")
    has_plugins = config.get("allow-plugins") is True or any(table_at(config, "allow-plugins").values())
    has_own_steps = any(re.fullmatch(r"(pre|post)-(?!autoload-dump).*", name) for name in scripts)
    if has_plugins or has_own_steps or config.keys() & {"vendor-dir", "bin-dir"}:
        return f'reuse "the dependencies" "{NO_REUSE}" . "composer install --no-interaction"'
    local = [
        re.sub(r"[^/]*[*?{\[].*", "", url)
        for url in re.findall(r'"url": "([^"]*)"', json.dumps(repositories, ensure_ascii=False))
    ]
    key = reuse_key(project, ["composer.json", "composer.lock", "auth.json", "vendor", *map(join_path, local)])
    return (
        f'reuse "the dependencies" "{key}" . "composer install --no-interaction --no-autoloader" vendor composer.lock\n'
        "composer dump-autoload --no-interaction"
    )


class Php(Language):
    """PHP handlers and scripts, with dependencies from Composer."""

    name = "php"
    title = "PHP"
    aliases = ("php7", "php8")
    runtime_image = "ghcr.io/fission/php-env:1.32.0"
    builder_image = "ghcr.io/fission/php-builder:1.32.0"
    main_file = "main.php"
    deps_file = "composer.json"
    function_name = "{stem}.php::" + STEM
    suffixes = (".php",)
    entrypoint_example = "main.php::handler"

    def as_compiled(self, code: bytes) -> bytes:
        """The code with no byte order mark, and with `<?php` even if it was pasted without."""
        code = recode_wide_text(code).removeprefix(codecs.BOM_UTF8)
        if re.match(rb"\s+<\?php", code):  # `declare` and `namespace` must come before any output
            space, _, rest = code.partition(b"<?php")
            return b"<?php" + space + rest
        is_page = re.search(rb"<\?(php|=)|\A\s*<", code, re.IGNORECASE)
        return code if is_page else b"<?php " + code

    def spell(self, entry: Entry) -> str:
        return f"{entry.file}::{entry.symbol}" if entry.symbol else entry.file

    def _defines(self, tree: Tree, entry: Entry) -> bool:
        return not entry.symbol or _declares(source_text(tree, entry.file), entry.symbol)

    def _find_entry(self, tree: Tree, entrypoint: str) -> Entry:
        place, colon, symbol = entrypoint.partition(":")
        if not colon and not place.endswith(".php") and not find_file(tree, [f"{place}.php"]):
            place, _, symbol = place.rpartition(".")
        if place:
            file = self._require_file(tree, entrypoint, [place if place.endswith(".php") else f"{place}.php"])
        else:
            file = self._conventional_file(tree, _FILES)
        symbol = symbol.lstrip(":").replace("/", "\\") or self._conventional_handler(tree, file)
        return Entry(file, self._require_symbol(symbol, r"\\?(?!\d)\w+(\\\w+)*"))

    def _conventional_handler(self, tree: Tree, file: str) -> str:
        """The name of the file's handler. Empty for a script, whose output is the response."""
        code = source_text(tree, file)
        for name in _HANDLERS:
            if _declares(code, name):
                return name
        blocks = _PHP_BLOCK.findall(self.as_compiled(code.encode()).decode())
        if declared := _DECLARATION.search("\n".join(blocks)):
            raise InvalidInput(
                f"{quote(file)} declares {declared[1]}, but no function named handler. Add one, or name yours in "
                f"the entrypoint, like {file}::name. (A script runs again for each request, so it must keep its "
                "functions and classes in a file that it loads with require_once.)"
            )
        return ""

    def _plan_build(self, project: Project, entry: Entry, has_builder: bool) -> Build:
        manifest = project.json("composer.json")
        required = manifest.get("require") or {}
        if not isinstance(required, dict):
            raise InvalidInput('"require" in composer.json must map names to versions, such as {"psr/log": "^3"}.')
        needs_composer = manifest.get("autoload") or not all(map(_PLATFORM.fullmatch, required))
        if not needs_composer or project.file("vendor/autoload.php"):
            return Build(warnings=self._unused_deps_warnings(project, entry))
        listed = manifest.get("repositories")
        repositories = as_tables(listed) + as_tables(list(table_at(listed).values()))
        paths = [path for each in repositories if each.get("type") == "path" for path in as_strings(each.get("url"))]
        outside = [LocalPath(join_path(path), "composer.json") for path in paths if path.startswith("../")]
        require_local_paths(project, outside)
        installer = Installer("composer", '"install --no-interaction"', _install_steps(project, manifest, repositories))
        overlay = {"composer.json": self._deps_text(project.files)}
        return Build("build_without composer", overlay=overlay, installer=installer)

    def _add_adapter(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        adapter.add(f"{adapter.stem}.php", adapter_source("entry.php"))
        adapter.add(f"{adapter.stem}.runtime.php", adapter_source("adapter.php"))
        for name in ("front.php", "failure.php", "time_limit.php"):
            adapter.add(f"{adapter.stem}.{name}", adapter_source(name))
        self._add_entry(adapter, tree, entry)
