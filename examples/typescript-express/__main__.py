"""The builder installs from package-lock.json and compiles the TypeScript. The service listens as it always does."""

import pulumi

import pulumi_fission as fission

memo = fission.App("memo", language="nodejs", source_dir="service", requests_per_pod=20, smoke_test="/healthz")

pulumi.export("url", memo.url)
