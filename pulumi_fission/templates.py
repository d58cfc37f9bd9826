"""The templates that `pulumi-fission new` and the console offer, and the example that each one comes from."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pulumi_fission.core.packaging import Tree

_PACKAGE = Path(__file__).parent
# A wheel holds the examples inside the package. An editable install has them in the checkout.
_EXAMPLES = _PACKAGE / "_examples" if (_PACKAGE / "_examples").is_dir() else _PACKAGE.parent / "examples"
_EXAMPLE_KEY = b"only-for-this-example"


@dataclass(frozen=True)
class Template:
    """A starting point for a project: the code of an App in `examples/`, and the arguments that it has there."""

    language: str
    code: str
    """Its folder in `examples/`."""
    main_file: str
    """The file to edit first."""
    arguments: dict[str, object]
    warning: str = ""
    title: str = ""
    description: str = ""

    def read(self) -> "Tree":
        """Read its files, with a new secret key in place of the example's. Blocks."""
        # Imported here, since `pulumi-fission --help` lists the templates and must start quickly.
        from pulumi_fission.core.packaging import Tree
        from pulumi_fission.core.packaging.file import File

        own_key = secrets.token_urlsafe(40).encode()
        files = Tree.from_folder(_EXAMPLES / self.code, "node_modules").files
        return Tree(
            {
                path: File.of(file.read().replace(_EXAMPLE_KEY, own_key), executable=file.executable)
                for path, file in files.items()
            }
        )


def _handler(language: str, title: str, main_file: str) -> Template:
    return Template(
        language,
        f"six-languages/functions/{language}",
        main_file,
        {"env_vars": {"GREETING": "Hello"}},
        title=title,
        description=f"One {title} handler that reads a variable.",
    )


TEMPLATES = {
    "python": _handler("python", "Python", "main.py"),
    "fastapi": Template(
        "python",
        "fastapi/app",
        "main.py",
        {"requests_per_pod": 20},
        title="FastAPI",
        description="A JSON API with typed routes.",
    ),
    "flask": Template(
        "python",
        "flask/app",
        "main.py",
        {"requests_per_pod": 8},
        title="Flask",
        description="A small web application with routes of its own.",
    ),
    "django": Template(
        "python",
        "django/site",
        "mysite/urls.py",
        {"requests_per_pod": 8},
        "Django shows anyone its debug pages. Set DEBUG and ALLOWED_HOSTS in settings.py before you publish it.",
        title="Django",
        description="A site as `django-admin startproject` makes it.",
    ),
    "nodejs": _handler("nodejs", "Node.js", "main.js"),
    "express": Template(
        "nodejs",
        "express/app",
        "server.js",
        {"requests_per_pod": 20},
        title="Express",
        description="A Node.js server with routes of its own.",
    ),
    "typescript": Template(
        "nodejs",
        "typescript-express/service",
        "src/index.ts",
        {"requests_per_pod": 20, "smoke_test": "/healthz"},
        title="Express in TypeScript",
        description="An Express server that is compiled when it is deployed.",
    ),
    "go": _handler("go", "Go", "main.go"),
    "php": _handler("php", "PHP", "main.php"),
    "ruby": _handler("ruby", "Ruby", "handler.rb"),
    "perl": _handler("perl", "Perl", "main.pl"),
}
