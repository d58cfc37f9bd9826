"""Writes the Python SDK and the reference page from the package schema."""

import subprocess
import sys
from pathlib import Path

from pulumi_fission.provider.codegen.reference import reference_page
from pulumi_fission.provider.codegen.sdk import sdk_modules
from pulumi_fission.provider.schema import package_schema

ROOT = Path(__file__).parents[3]


def generated_files() -> dict[Path, str]:
    schema = package_schema()
    modules = {ROOT / "pulumi_fission" / "_sdk" / f"{name}.py": text for name, text in sdk_modules(schema).items()}
    return {path: _tidy(path, text) for path, text in modules.items()} | {
        ROOT / "docs" / "reference.md": reference_page(schema)
    }


def _tidy(path: Path, source: str) -> str:
    """Drop unused imports, sort the rest, and format as the project does."""
    for command in (["check", "--fix-only", "--select", "F401,I,RUF022"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", str(path)]
        source = subprocess.run(
            ruff, input=source, stdout=subprocess.PIPE, encoding="utf-8", check=True, timeout=60, cwd=ROOT
        ).stdout
    return source
