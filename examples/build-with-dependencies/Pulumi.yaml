name: build-with-dependencies
description: A function whose dependencies Fission's builder installs
runtime: python
