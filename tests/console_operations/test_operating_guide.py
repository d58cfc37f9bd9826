"""docs/settings.md lists every setting, and docs/operating.md every metric and stack key."""

import importlib
import pkgutil
import re
from pathlib import Path

from prometheus_client import REGISTRY

import console_api
from console_api.shared.settings import EnvSettings

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "operating.md").read_text()
SETTINGS = (ROOT / "docs" / "settings.md").read_text()


def descendants(kind):
    return [found for child in kind.__subclasses__() for found in (child, *descendants(child))]


def all_settings():
    for module in pkgutil.walk_packages(console_api.__path__, "console_api."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    return {name.upper(): field for kind in descendants(EnvSettings) for name, field in kind.model_fields.items()}


def spelled(field):
    if field.is_required():
        return "required"
    if isinstance(field.default, bool):
        return f"`{str(field.default).lower()}`"
    return f"`{field.default}`" if field.default or field.default == 0 else ""


def test_the_guide_has_every_setting_with_its_default_and_no_other():
    rows = re.findall(r"^\| `([A-Z_0-9]+)` \|([^|]*)\|", SETTINGS, re.M)
    documented = {name: default.strip() for name, default in rows}
    assert documented == {name: spelled(field) for name, field in all_settings().items()}


def test_the_guide_has_every_metric_and_every_key_of_the_stack():
    all_settings()
    metrics = [family.name for family in REGISTRY.collect() if family.name.startswith("fission_console_")]
    keys = re.findall(r'config\.\w+\("(\w+)"', (ROOT / "stacks" / "console" / "__main__.py").read_text())
    assert metrics and keys
    assert [name for name in metrics + keys if f"`{name}" not in GUIDE] == []
