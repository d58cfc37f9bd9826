"""site/ is what `django-admin startproject mysite site` writes, with a requirements.txt."""

import pulumi

import pulumi_fission as fission

site = fission.App("mysite", language="python", source_dir="site", requests_per_pod=8)

pulumi.export("url", site.url)
