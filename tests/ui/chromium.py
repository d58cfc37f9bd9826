"""Finds or installs Chromium, since Playwright's own download is not always within reach."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

# The headless shell draws no browser window for each profile, which saves a quarter of these tests' CPU time.
SHELL = "chromium-headless-shell"
NAMES = [SHELL, "chromium", "chromium-browser", "google-chrome", "chrome"]
ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
# Nothing but the console is to be contacted.
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def _find():
    return next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", ""), *NAMES, ON_MACOS])), None)


def _install():
    if not shutil.which("apt-get") or (os.geteuid() and not shutil.which("sudo")):
        return
    apt = ["sudo", "-n"] if os.geteuid() else []
    apt += ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Other test workers may be here too.
        if not _find():
            subprocess.run([*apt, "update"], check=False, timeout=200)
        for package in (SHELL, "chromium"):  # Not every distribution has the first.
            if not _find():
                subprocess.run([*apt, "install", "-y", "--no-install-recommends", package], check=False, timeout=400)


@contextmanager
def chromium():
    if not _find():
        _install()
    if not (path := _find()):
        raise RuntimeError(
            "The browser tests need Chromium, and could not install it. "
            "Install it (on Debian: sudo apt-get install chromium), or set CHROMIUM to a Chrome's path."
        )
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as browser:
        yield browser
