"""Keeps pictures of pages, in the folder that UI_SCREENSHOTS names."""

import os
import re
from pathlib import Path


def keep_picture(visitor, name):
    if folder := os.environ.get("UI_SCREENSHOTS"):
        visitor.page.screenshot(path=Path(folder, re.sub(r"\W+", "-", name) + ".png"), full_page=True)
