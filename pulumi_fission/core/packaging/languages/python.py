"""Python, on Fission's python-env."""

import re

from pulumi_fission.core.packaging.languages.adapter import Adapter, adapter_source
from pulumi_fission.core.packaging.languages.base import Entry, Language, find_file, source_text
from pulumi_fission.core.packaging.tree import Tree

_FILES = ("main.py", "handler.py", "app.py", "index.py", "function.py", "lambda_function.py")
_HANDLERS = ("main", "handler", "lambda_handler")


def _module_files(module: str) -> list[str]:
    path = module.removeprefix("./").replace(".", "/")
    return [f"{path}.py", f"{path}/__init__.py", f"{module}.py"]


def _binds(code: str, name: str) -> bool:
    name = re.escape(name)
    definition = rf"(async[ \t]+)?def[ \t]+{name}\b|{name}[ \t]*[:=]|from[ \t]+\S+[ \t]+import\b.*\b{name}\b"
    return re.search(rf"^({definition})", code, re.MULTILINE) is not None


class Python(Language):
    name = "python"
    title = "Python"
    aliases = ("py", "python3")
    runtime_image = "ghcr.io/fission/python-env:1.35.0"
    builder_image = "ghcr.io/fission/python-builder:1.35.0"
    main_file = "main.py"
    deps_file = "requirements.txt"
    suffixes = (".py",)
    entrypoint_example = "main.main"

    def spell(self, entry: Entry) -> str:
        module = entry.file.removesuffix(".py")
        return f"{entry.file}:{entry.symbol}" if "." in module else f"{module.replace('/', '.')}.{entry.symbol}"

    def defines(self, tree: Tree, entry: Entry) -> bool:
        return _binds(source_text(tree, entry.file), entry.symbol)

    def _entry(self, tree: Tree, entrypoint: str) -> Entry:
        place, colon, symbol = entrypoint.rpartition(":")
        if not colon:
            place, symbol = (entrypoint, "") if entrypoint.endswith(".py") else entrypoint.rpartition(".")[::2]
        if place:
            candidates = [place] if place.endswith(".py") else _module_files(place.rstrip(":"))
            file = self._named_file(tree, entrypoint, candidates)
        elif (module := find_file(tree, _module_files(symbol))) and not self._main_binds(tree, symbol):
            file, symbol = module, ""
        else:  # as in Fission, a bare word is a function of the main file
            file = self._conventional_file(tree, _FILES)
        if not symbol:
            code = source_text(tree, file)
            symbol = next((name for name in _HANDLERS if _binds(code, name)), "main")
        return Entry(file, self._checked_symbol(symbol, r"[^\W\d]\w*"))

    def _main_binds(self, tree: Tree, symbol: str) -> bool:
        return self.main_file in tree and self.defines(tree, Entry(self.main_file, symbol))

    def _needs_build(self, tree: Tree) -> bool:
        return any(line.strip() and not line.lstrip().startswith("#") for line in self._deps(tree).splitlines())

    def _adapt(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        adapter.add(f"{adapter.stem}.py", adapter_source("adapter.py"))
        file = self._loadable_entry(adapter, tree, entry)
        adapter.settings.update(file=file, symbol=entry.symbol)

    def _function_name(self, stem: str, entry: Entry) -> str:
        return f"{stem}.main"
