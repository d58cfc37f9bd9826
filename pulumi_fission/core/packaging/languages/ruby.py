"""Ruby, on Fission's ruby-env."""

import posixpath
import re
from collections import defaultdict

from pulumi_fission.core.packaging.languages.adapter import LOADS_FIRST, STEM, Adapter, adapter_source
from pulumi_fission.core.packaging.languages.base import Entry, Language, find_file, source_text, source_texts
from pulumi_fission.core.packaging.tree import Tree

_FILES = ("handler.rb", "main.rb", "app.rb")
_DEFINITION = re.compile(
    r"(?:^|;)[ \t]*+(?:(?:def[ \t]++(?:self\.)?|(?:class|module)[ \t]++(?:\w++::)*+)(\w++)"
    r"|\$?([A-Z]\w*+|(?<=\$)\w++)[ \t]*+=)",
    re.MULTILINE,
)
_REQUIRE = re.compile(r"""\b(?:require|require_relative|load)[ (]++['"]([^'"\n]{1,500})['"]""")
_COMMENT = re.compile(r"^[ \t]*+#.*", re.MULTILINE)


def _has_method(code: str, name: str) -> bool:
    return re.search(rf"(^|;)[ \t]*+def[ \t]++{re.escape(name)}(?![\w?!])", code, re.MULTILINE) is not None


class Ruby(Language):
    name = "ruby"
    title = "Ruby"
    aliases = ("rb",)
    runtime_image = "ghcr.io/fission/ruby-env:1.32.0"
    builder_image = "ghcr.io/fission/ruby-builder:1.32.0"
    main_file = "handler.rb"
    deps_file = "Gemfile"
    suffixes = (".rb",)
    entrypoint_example = "handler.rb:handler"

    def spell(self, entry: Entry) -> str:
        return entry.symbol if entry.file == self.main_file else f"{entry.file}:{entry.symbol}"

    def defines(self, tree: Tree, entry: Entry) -> bool:
        return _has_method(source_text(tree, entry.file), entry.symbol)

    def _entry(self, tree: Tree, entrypoint: str) -> Entry:
        place, colon, symbol = entrypoint.rpartition(":")
        if not colon:
            place, symbol = (entrypoint, "") if entrypoint.endswith(".rb") else entrypoint.rpartition(".")[::2]
        symbol = self._checked_symbol(symbol, r"(?!\d)\w+[?!]?") or "handler"
        if place := place.rstrip(":"):
            return Entry(self._named_file(tree, entrypoint, [place.removesuffix(".rb") + ".rb"]), symbol)
        # As in Fission, a bare word is a method, in whichever file.
        for file in sorted(self.sources(tree), key=lambda path: (path != self.main_file, path.count("/"))):
            if self.defines(tree, Entry(file, symbol)):
                return Entry(file, symbol)
        if named := find_file(tree, [f"{symbol}.rb"]):
            return Entry(named, "handler")
        return Entry(self._conventional_file(tree, _FILES), symbol)

    def _needs_build(self, tree: Tree) -> bool:
        has_gems = re.search(r"\b(gem[ \t(]|gemspec\b|eval_gemfile\b)", _COMMENT.sub("", self._deps(tree)))
        return bool(has_gems) and not any(path.startswith("vendor/bundle/") for path in tree.paths)

    def _adapt(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        adapter.add(f"{LOADS_FIRST}{adapter.stem}.rb", adapter_source("adapter.rb"))
        files = [self._loadable_entry(adapter, tree, entry)]
        adapter.settings.update(files=self._implied_files(tree, entry) + files, symbol=entry.symbol)

    def _implied_files(self, tree: Tree, entry: Entry) -> list[str]:
        """The files whose names the handler uses without requiring them, each after those that it uses.

        Fission runs every file, so code written for it requires none. Scripts and tests must not run.
        """
        code = source_texts(tree, {*self.sources(tree), entry.file})
        code = {path: _COMMENT.sub("", text) for path, text in code.items()}
        defined_in: defaultdict[str, list[str]] = defaultdict(list)
        by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(code):
            by_name[posixpath.basename(path).removesuffix(".rb")].append(path)
            names = {name or constant for name, constant in _DEFINITION.findall(code[path])}
            if entry.symbol not in names or path == entry.file:  # another function's file would replace the handler
                for name in names - {"initialize"}:
                    defined_in[name].append(path)

        required: set[str] = set()

        def used_by(path: str) -> list[str]:
            names = {posixpath.basename(name).removesuffix(".rb") for name in _REQUIRE.findall(code[path])}
            explicit = [file for name in sorted(names) for file in by_name.pop(name, ())]
            required.update(explicit)
            words = sorted({word[0] for word in re.finditer(r"\w+", code[path])} & defined_in.keys())
            return explicit + [file for word in words if path not in defined_in[word] for file in defined_in.pop(word)]

        order: list[str] = []
        seen = {entry.file}
        stack = [(entry.file, iter(used_by(entry.file)))]
        while stack:
            used = next((path for path in stack[-1][1] if path not in seen), None)
            if used is None:
                order.append(stack.pop()[0])
            else:
                seen.add(used)
                stack.append((used, iter(used_by(used))))
        return [path for path in order[:-1] if path not in required]

    def _function_name(self, stem: str, entry: Entry) -> str:
        return STEM
