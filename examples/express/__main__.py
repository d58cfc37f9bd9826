"""The application is the file that `npm start` runs, and the builder installs what app/package.json lists."""

import pulumi

import pulumi_fission as fission

app = fission.App("hello-express", language="nodejs", source_dir="app", requests_per_pod=20)

pulumi.export("url", app.url)
