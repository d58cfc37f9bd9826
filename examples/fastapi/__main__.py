"""The application is found in app/main.py, and the builder installs app/requirements.txt."""

import pulumi

import pulumi_fission as fission

app = fission.App("hello-fastapi", language="python", source_dir="app", requests_per_pod=20)

pulumi.export("url", app.url)
