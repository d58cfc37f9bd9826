"""docs/modules.md has today's modules."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_index_is_current_and_describes_every_module():
    index = runpy.run_path(ROOT / "scripts/module_index.py")["module_index"]()
    assert (ROOT / "docs/modules.md").read_text(encoding="utf-8") == index + "\n", "Run `make format`."
    assert [line for line in index.splitlines() if line.endswith(": ")] == []
