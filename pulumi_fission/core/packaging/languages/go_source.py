"""Reads Go source without a compiler, and completes code that was pasted without its package clause or imports.

No edit moves a line, so the compiler's messages have the user's line numbers.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cached_property
from itertools import pairwise

# Each package, with a declaration that uses it. What looks like a use of the package may be a local variable of the
# same name, and Go refuses an unused import.
_STANDARD_PACKAGES = {
    "archive/tar": "= tar.NewReader",
    "archive/zip": "= zip.NewReader",
    "bufio": "= bufio.NewReader",
    "bytes": "= bytes.Equal",
    "cmp": "= cmp.Less[int]",
    "compress/gzip": "= gzip.NewReader",
    "compress/zlib": "= zlib.NewReader",
    "container/heap": "= heap.Init",
    "container/list": "= list.New",
    "context": "= context.TODO",
    "crypto": "crypto.Hash",
    "crypto/aes": "= aes.NewCipher",
    "crypto/cipher": "cipher.Block",
    "crypto/ed25519": "= ed25519.Sign",
    "crypto/hmac": "= hmac.New",
    "crypto/md5": "= md5.New",
    "crypto/rsa": "rsa.PublicKey",
    "crypto/sha1": "= sha1.New",
    "crypto/sha256": "= sha256.New",
    "crypto/sha512": "= sha512.New",
    "crypto/subtle": "= subtle.ConstantTimeCompare",
    "crypto/tls": "= tls.Dial",
    "crypto/x509": "= x509.NewCertPool",
    "database/sql": "= sql.Open",
    "encoding/base32": "= base32.NewEncoder",
    "encoding/base64": "= base64.NewEncoder",
    "encoding/binary": "= binary.Read",
    "encoding/csv": "= csv.NewReader",
    "encoding/hex": "= hex.Encode",
    "encoding/json": "= json.Marshal",
    "encoding/pem": "= pem.Decode",
    "encoding/xml": "= xml.Marshal",
    "errors": "= errors.New",
    "fmt": "= fmt.Sprint",
    "hash/crc32": "= crc32.New",
    "hash/fnv": "= fnv.New32",
    "html": "= html.EscapeString",
    "html/template": "= template.New",
    "image": "image.Point",
    "image/color": "color.RGBA",
    "image/jpeg": "= jpeg.Encode",
    "image/png": "= png.Encode",
    "io": "io.Reader",
    "io/fs": "fs.FS",
    "io/ioutil": "= ioutil.ReadAll",
    "log": "= log.Print",
    "log/slog": "= slog.Info",
    "maps": "= maps.Clone[map[int]int]",
    "math": "= math.Abs",
    "math/big": "= big.NewInt",
    "math/bits": "= bits.Len",
    "math/rand": "= rand.Int",
    "mime": "= mime.TypeByExtension",
    "mime/multipart": "= multipart.NewReader",
    "net": "net.Conn",
    "net/http": "http.Handler",
    "net/http/httputil": "= httputil.DumpRequest",
    "net/mail": "= mail.ParseAddress",
    "net/netip": "netip.Addr",
    "net/smtp": "= smtp.Dial",
    "net/url": "= url.Parse",
    "os": "= os.Getenv",
    "os/exec": "= exec.Command",
    "path": "= path.Join",
    "path/filepath": "= filepath.Join",
    "reflect": "= reflect.TypeOf",
    "regexp": "= regexp.Compile",
    "runtime": "= runtime.Version",
    "slices": "= slices.Clone[[]int]",
    "sort": "= sort.Ints",
    "strconv": "= strconv.Itoa",
    "strings": "= strings.Join",
    "sync": "sync.Locker",
    "sync/atomic": "= atomic.AddInt64",
    "time": "= time.Now",
    "unicode": "= unicode.IsLetter",
    "unicode/utf8": "= utf8.Valid",
}
_BY_NAME = {path.rpartition("/")[2]: path for path in _STANDARD_PACKAGES}
_ONLY_IN_CRYPTO_RAND = {"Read", "Reader", "Prime", "Text"}

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|`[^`]*+`?|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?""", re.DOTALL
)
_PACKAGE = re.compile(r"\s*+package\s++(\w++)")
_IMPORT = re.compile(r'[\s;]*+import\b\s*+(\([^)]*+\)|[\w.]*+\s*+["`][^"`]*+["`])')
_IMPORT_SPEC = re.compile(r'(?<![\w.])([\w.]*+)[ \t]*+["`]([^"`]*+)["`]')
_SELECTOR = re.compile(r"(?<!\w)(?<![^.]\.)([a-z]\w*+)\.([A-Z]\w*+)")
_INIT = re.compile(r"\bfunc\s++init\s*+\(\s*+\)\s*+\{")
_TOKEN = re.compile(r"\w+|\S|\n")


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] == "/":
        return re.sub(r"[^\n]", " ", text)
    return text[0] + " " * (len(text) - 2) + text[0] if len(text) > 1 else text


class GoFile:
    """The text of one Go file: what it declares and imports, and edited copies of it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._code = _COMMENT_OR_LITERAL.sub(_blank, text)  # positions are those of `text`
        self._package = _PACKAGE.match(self._code)

    @cached_property
    def declared_names(self) -> set[str]:
        """The names declared at package level."""
        names = set()
        depth = 0
        in_group = expects_name = after_name = False
        previous = ""
        for match in _TOKEN.finditer(self._code):
            token = match[0]
            if expects_name and token.isidentifier():
                names.add(token)
                expects_name, after_name = False, True
            else:
                if token in "({[":
                    in_group = in_group or (depth == 0 and token == "(" and previous in ("var", "const", "type"))
                    depth += 1
                elif token in ")}]":
                    depth = max(depth - 1, 0)
                    in_group = in_group and depth > 0
                expects_name = (
                    (depth == 0 and token in ("var", "const", "type", "func"))
                    or (in_group and depth == 1 and token in "(\n;")
                    or (after_name and token == ",")
                )
                after_name = False
            previous = token
        return names

    @property
    def import_paths(self) -> set[str]:
        """The paths of the packages that it imports."""
        return {self.text[slice(*spec.span(2))] for spec in self._imports()}

    def _imports(self) -> Iterator[re.Match[str]]:
        """Each import's alias and path."""
        at = self._package.end() if self._package else 0
        while declaration := _IMPORT.match(self._code, at):
            at = declaration.end()
            yield from _IMPORT_SPEC.finditer(self._code, *declaration.span(1))

    @cached_property
    def _import_names(self) -> set[str]:
        """Every name that the file's imports may bind."""
        names = set()
        for spec in self._imports():
            path = re.sub(r"/v\d+$", "", self.text[slice(*spec.span(2))])
            names |= {spec[1]} if spec[1] else set(re.split(r"\W", path.rpartition("/")[2]))
        return names

    def with_module_renamed(self, old: str, new: str) -> str:
        """The text, with the imports from module `old` pointing at module `new`."""
        pieces, at = [], 0
        for spec in self._imports():
            if self.text.startswith(f"{old}/", spec.start(2)):
                pieces += [self.text[at : spec.start(2)], new]
                at = spec.start(2) + len(old)
        return "".join(pieces) + self.text[at:]

    def with_init_prefix(self, statements: str) -> str:
        """The text, with `statements` first in each `func init()`, on the line of its brace."""
        cuts = [0, *(match.end() for match in _INIT.finditer(self._code)), len(self.text)]
        return statements.join(self.text[start:end] for start, end in pairwise(cuts))

    def completed(self, declared_in_package: Set[str] = frozenset()) -> str:
        """The text as package main. A file with no package clause or no imports gets the standard imports it uses."""
        if self._package:
            head, body = self.text[: self._package.start(1)] + "main", self.text[self._package.end() :]
            if self._import_names:
                return head + body
        else:
            head, body = "package main", "; " + self.text
        used = defaultdict(set)
        for name, member in _SELECTOR.findall(self._code):
            used[name].add(member)
        imports = uses = ""
        bound = self._import_names | self.declared_names | declared_in_package
        for name in sorted((used.keys() & _BY_NAME.keys()) - bound):
            path = _BY_NAME[name]
            uses += f"var _ {_STANDARD_PACKAGES[path]}\n"
            imports += f'; import "{"crypto/rand" if name == "rand" and used[name] & _ONLY_IN_CRYPTO_RAND else path}"'
        return head + imports + body + ("\n" + uses if uses else "")
