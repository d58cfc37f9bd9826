name: hello-python
description: A Python function on Fission, with a route and a schedule.
main: examples/hello-python/
runtime:
  name: python
  options:
    virtualenv: .venv
