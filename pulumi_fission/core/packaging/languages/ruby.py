"""Bundles Ruby code for Fission's ruby-env."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.languages.adapter import LOAD_FIRST_PREFIX, STEM, Adapter, adapter_source
from pulumi_fission.core.packaging.languages.base import Entry, Language, find_file, source_text, source_texts
from pulumi_fission.core.packaging.languages.build import Build, require_local_paths
from pulumi_fission.core.packaging.languages.reuse import NO_REUSE, Installer, reuse_key
from pulumi_fission.core.packaging.project import LocalPath, Project, join_path
from pulumi_fission.core.packaging.tree import Tree

_FILES = ("handler.rb", "main.rb", "app.rb")
_DEFINITION = re.compile(
    r"(?:^|;)[ \t]*+(?:(?:def[ \t]++(?:self\.)?|(?:class|module)[ \t]++(?:\w++::)*+)(\w++)"
    r"|\$?([A-Z]\w*+|(?<=\$)\w++)[ \t]*+=)",
    re.MULTILINE,
)
_REQUIRE = re.compile(r"""\b(?:require|require_relative|load)[ (]++['"]([^'"\n]{1,500})['"]""")
_COMMENT = re.compile(r"^[ \t]*+#.*", re.MULTILINE)
_SINATRA = re.compile(r"""^class (\w++) < Sinatra::|^require[ (]['"]sinatra['"]""", re.MULTILINE)
_PATH_OUTSIDE = re.compile(r"""\bpath(?::| =>|\b)[ (]*+['"](\.\./[^'"\n#]{1,500})['"]""")
_QUOTED = re.compile(r"""'[^'\n]*+'|"(?:[^"#\n]|#(?!\{))*+\"""")
_SOURCE_OF_A_GEM = re.compile(r"""\b(?:path|git|file)(?::| *+=>|\b)[ (]*+['"]([^'"\n]{1,500})['"]""")
_READS_FILES = re.compile(
    r"\b(gemspec|eval_gemfile|\w*eval|require_relative|load|plugin|open|File|Dir|IO|Pathname|YAML|JSON)\b|`"
    r"|(?<!:)\brequire[ (]|\bpath\b(?>:| *+=>)?+[ (]*+(?!'')"
)
_READ_BY_BUNDLER = ("Gemfile", "Gemfile.lock", ".bundle", "vendor/cache", ".ruby-version", ".tool-versions")


def _gems_key(project: Project, gemfile: str) -> str:
    """The reuse key of `bundle install`. A Gemfile that does more than list gems may read any file, and gets none."""
    if _READS_FILES.search(_QUOTED.sub("''", gemfile)):
        return NO_REUSE
    return reuse_key(project, [*_READ_BY_BUNDLER, *map(join_path, _SOURCE_OF_A_GEM.findall(gemfile))])


def _has_method(code: str, name: str) -> bool:
    return re.search(rf"(^|;)[ \t]*+def[ \t]++{re.escape(name)}(?![\w?!])", code, re.MULTILINE) is not None


class Ruby(Language):
    """Ruby handlers and Rack applications, with dependencies from Bundler."""

    name = "ruby"
    title = "Ruby"
    aliases = ("rb",)
    runtime_image = "ghcr.io/fission/ruby-env:1.32.0"
    builder_image = "ghcr.io/fission/ruby-builder:1.32.0"
    main_file = "handler.rb"
    deps_file = "Gemfile"
    function_name = STEM
    suffixes = (".rb", ".ru")
    entrypoint_example = "handler.rb:handler"

    def spell(self, entry: Entry) -> str:
        if entry.is_application:
            return f"{entry.file}:{entry.symbol}".removesuffix(":")
        return entry.symbol if entry.file == self.main_file else f"{entry.file}:{entry.symbol}"

    def _defines(self, tree: Tree, entry: Entry) -> bool:
        return entry.is_application or _has_method(source_text(tree, entry.file), entry.symbol)

    def _find_entry(self, tree: Tree, entrypoint: str) -> Entry:
        application = self._application(tree, entrypoint)
        if application is None:
            return self._handler(tree, entrypoint)
        if ":" not in entrypoint and not entrypoint.endswith(".ru"):
            # A handler wins over an application, as earlier releases deployed the handler.
            with suppress(InvalidInput):
                if self._defines(tree, handler := self._handler(tree, entrypoint)):
                    return handler
        return application

    def _handler(self, tree: Tree, entrypoint: str) -> Entry:
        place, colon, symbol = entrypoint.rpartition(":")
        if not colon:
            place, symbol = (entrypoint, "") if entrypoint.endswith(".rb") else entrypoint.rpartition(".")[::2]
        symbol = self._require_symbol(symbol, r"(?!\d)\w+[?!]?") or "handler"
        if place := place.rstrip(":"):
            return Entry(self._require_file(tree, entrypoint, [place.removesuffix(".rb") + ".rb"]), symbol)
        # As in Fission, a bare word is a method, in whichever file.
        for file in sorted(self.sources(tree), key=lambda path: (path != self.main_file, path.count("/"))):
            if self._defines(tree, Entry(file, symbol)):
                return Entry(file, symbol)
        if named := find_file(tree, [f"{symbol}.rb"]):
            return Entry(named, "handler")
        return Entry(self._conventional_file(tree, _FILES), symbol)

    def _application(self, tree: Tree, entrypoint: str) -> Entry | None:
        """A Rack application: a rackup file, a class, or a Sinatra file."""
        place, _, symbol = entrypoint.partition(":")
        if place.endswith(".ru") and not symbol:
            return Entry(self._require_file(tree, entrypoint, [place]), "", is_application=True)
        if place.endswith(".rb") and re.fullmatch(r"[A-Z]\w*(::[A-Z]\w*)*", symbol):
            file = self._require_file(tree, entrypoint, [place])
            return None if _has_method(source_text(tree, file), symbol) else Entry(file, symbol, is_application=True)
        if symbol or (place and not place.endswith(".rb")):
            return None
        if not place and "config.ru" in tree:
            return Entry("config.ru", "", is_application=True)
        for file in filter(None, (find_file(tree, [name]) for name in ([place] if place else [*_FILES, "server.rb"]))):
            if found := _SINATRA.search(source_text(tree, file)):
                return Entry(file, found[1] or "Sinatra::Application", is_application=True)
        return None

    def _other_application(self, tree: Tree, entry: Entry) -> Entry | None:
        return self._application(tree, "")

    def _plan_build(self, project: Project, entry: Entry, has_builder: bool) -> Build:
        gemfile = self._deps_text(project.files)
        code = _COMMENT.sub("", gemfile)
        has_gems = re.search(r"\b(gem[ \t(]|gemspec\b|eval_gemfile\b)", code)
        if not has_gems or project.has("vendor/bundle"):
            return Build(warnings=self._unused_deps_warnings(project, entry))
        require_local_paths(project, (LocalPath(join_path(path), "Gemfile") for path in _PATH_OUTSIDE.findall(code)))
        key = _gems_key(project, code)
        # `build` installs nothing without a lock, and needs this platform in it.
        steps = [f'reuse "the list of gems" "{key}" . "bundle lock" Gemfile.lock']
        steps += ["export BUNDLE_WITHOUT=development:test"] * entry.is_application + ["build_without bundle"]
        # With the lock that they were installed from, since a later one may name newer gems.
        install = f'reuse "the dependencies" "{key}" . "bundle install" vendor/bundle Gemfile.lock'
        installer = Installer("bundle", "install", install)
        return Build("\n".join(steps), overlay={"Gemfile": gemfile}, installer=installer)

    def _add_adapter(self, adapter: Adapter, tree: Tree, entry: Entry) -> None:
        adapter.add(f"{LOAD_FIRST_PREFIX}{adapter.stem}.rb", adapter_source("adapter.rb"))
        for name in ("front.rb", "failure.rb", "time_limit.rb", *(["rack.rb"] if entry.is_application else [])):
            adapter.add(f"{adapter.stem}_{name}", adapter_source(name))
        file = self._add_entry(adapter, tree, entry)
        if not entry.is_application:
            adapter.settings.update(files=[*self._implied_files(tree, entry), file])

    def _implied_files(self, tree: Tree, entry: Entry) -> list[str]:
        """The files whose names the handler uses without requiring them, each after those that it uses.

        Fission runs every file, so code written for it requires none. Scripts and tests must not run.
        """
        code = source_texts(tree, {*(path for path in self.sources(tree) if path.endswith(".rb")), entry.file})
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
