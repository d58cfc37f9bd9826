name: hello-flask
description: A small Flask application
runtime: python
