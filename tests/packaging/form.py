"""A handler with the answer that it must give, and shorthands for writing one in each language."""

import codecs
from dataclasses import dataclass, field

from pulumi_fission.core.packaging import LANGUAGES, Tree

GREETING = 'héllo "$HOME"\nsecond line\n'
VARIABLES = {"GREETING": GREETING, "EMPTY": "", "not-a-name": "x"}


@dataclass
class Form:
    language: str
    name: str
    source: str | bytes | dict
    answer: object
    """Text or bytes for the exact body; anything else for JSON. None leaves the body unchecked."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    entrypoint: str | None = None
    builds: bool = False
    log: str = ""

    @property
    def id(self):
        return f"{self.language}-{self.name}"

    @property
    def tree(self):
        main_file = LANGUAGES[self.language].main_file
        return Tree.from_files(self.source if isinstance(self.source, dict) else {main_file: self.source})


def windows(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


def utf16(text):
    return text.replace("\n", "\r\n").encode("utf-16")


def python(*args, **kwargs):
    return Form("python", *args, **kwargs)


def node(*args, **kwargs):
    return Form("nodejs", *args, **kwargs)


def go(*args, **kwargs):
    return Form("go", *args, **kwargs, builds=True)


def php(*args, **kwargs):
    return Form("php", *args, **kwargs)


def ruby(*args, **kwargs):
    return Form("ruby", *args, **kwargs)


def perl(*args, **kwargs):
    return Form("perl", *args, **kwargs)
