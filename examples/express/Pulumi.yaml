name: hello-express
description: A small Express application
runtime: python
