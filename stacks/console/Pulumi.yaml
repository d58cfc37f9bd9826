name: fission-console
description: The Fission console, on a cluster that already runs Fission.
runtime:
  name: python
  options:
    virtualenv: venv
