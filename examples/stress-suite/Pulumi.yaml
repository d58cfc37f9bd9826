name: stress-suite
description: Three functions to load-test, each from the plain resources
runtime: python
