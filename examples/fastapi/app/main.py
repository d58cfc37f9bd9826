from fastapi import FastAPI

app = FastAPI()


@app.get("/")
async def index() -> dict[str, str]:
    return {"message": "Hello from FastAPI"}


@app.get("/greet/{name}")
async def greet(name: str) -> dict[str, str]:
    return {"message": f"Hello, {name}"}
