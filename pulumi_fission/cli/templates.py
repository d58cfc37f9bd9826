"""The templates of `pulumi-fission new`, and the example that each one comes from."""

from dataclasses import dataclass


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


def _handler(language: str, main_file: str) -> Template:
    return Template(language, f"six-languages/functions/{language}", main_file, {"env_vars": {"GREETING": "Hello"}})


TEMPLATES = {
    "python": _handler("python", "main.py"),
    "fastapi": Template("python", "fastapi/app", "main.py", {"requests_per_pod": 20}),
    "flask": Template("python", "flask/app", "main.py", {"requests_per_pod": 8}),
    "django": Template(
        "python",
        "django/site",
        "mysite/urls.py",
        {"requests_per_pod": 8},
        "Django shows anyone its debug pages. Set DEBUG and ALLOWED_HOSTS in settings.py before you publish it.",
    ),
    "nodejs": _handler("nodejs", "main.js"),
    "express": Template("nodejs", "express/app", "server.js", {"requests_per_pod": 20}),
    "typescript": Template(
        "nodejs", "typescript-express/service", "src/index.ts", {"requests_per_pod": 20, "smoke_test": "/healthz"}
    ),
    "go": _handler("go", "main.go"),
    "php": _handler("php", "main.php"),
    "ruby": _handler("ruby", "handler.rb"),
    "perl": _handler("perl", "main.pl"),
}
