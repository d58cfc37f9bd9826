name: dynamic-providers
description: A function deployed with no plugin
runtime: python
