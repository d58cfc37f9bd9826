name: fastapi-monorepo
description: A FastAPI service with uv.lock, and a library that it shares with others
runtime: python
