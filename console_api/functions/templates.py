"""Reads the templates that the console shares with `pulumi-fission new`."""

from functools import cache

from console_api.functions import schemas
from console_api.functions.listing import mode_of
from pulumi_fission.core import packaging
from pulumi_fission.templates import TEMPLATES


def read_templates() -> list[schemas.Template]:
    """Read every template afresh, so that no two users get the same secret key. This blocks."""
    return [_read(name) for name in TEMPLATES]


def _read(name: str) -> schemas.Template:
    template, entry = TEMPLATES[name], _entry(name)
    tree, variables = template.read(), template.arguments.get("env_vars")
    return schemas.Template(
        id=name,
        title=template.title,
        language=template.language,
        description=template.description,
        kind="application" if entry.is_application else "handler",
        entrypoint=None,
        handler_file=entry.file if entry.file in tree else template.main_file,
        open_file=template.main_file,
        env_vars=variables if isinstance(variables, dict) else {},
        warning=template.warning,
        files=[
            schemas.TemplateFile(path=path, text=file.read().decode(), mode=mode_of(file))
            for path, file in tree.files.items()
        ],
    )


@cache
def _entry(name: str) -> packaging.Entry:
    return packaging.language(TEMPLATES[name].language).entry(TEMPLATES[name].read())
