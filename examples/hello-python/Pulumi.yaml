name: hello-python
description: A Python function on Fission, with a route and a schedule.
runtime: python
