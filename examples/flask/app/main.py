from flask import Flask

app = Flask(__name__)


@app.get("/")
def index() -> dict[str, str]:
    return {"message": "Hello from Flask"}


@app.get("/greet/<name>")
def greet(name: str) -> dict[str, str]:
    return {"message": f"Hello, {name}"}
