name: hello-fastapi
description: A small FastAPI application
runtime: python
