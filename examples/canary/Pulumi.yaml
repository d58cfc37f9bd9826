name: canary
description: A route whose traffic Fission moves to each new release, step by step.
runtime: python
