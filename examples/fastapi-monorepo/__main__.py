"""The service is found in its src/ layout. The library comes along, because uv.lock names its folder."""

import pulumi

import pulumi_fission as fission

shop = fission.App("shop", language="python", source_dir="services/shop", requests_per_pod=20, smoke_test="/health")

pulumi.export("url", shop.url)
