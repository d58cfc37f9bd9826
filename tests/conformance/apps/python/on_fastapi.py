from typing import Annotated

from fastapi import FastAPI, Form, UploadFile
from on_starlette import lifespan, routes

app = FastAPI(lifespan=lifespan, routes=[route for route in routes if route.path != "/upload"])


@app.post("/upload")
def upload(note: Annotated[str, Form()], file: UploadFile):
    return [note, file.filename, file.size]
