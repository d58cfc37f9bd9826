"""The three projects that edit_loop.py edits, as an App has them and as Fission's own CLI needs them."""

import json
from dataclasses import dataclass
from pathlib import Path

_EXPRESS = Path(__file__).resolve().parents[1] / "examples" / "typescript-express" / "service"
ANSWER = "<answer>"


@dataclass(frozen=True)
class Project:
    """A project to deploy, and the file in it that each round edits."""

    language: str
    files: dict[str, str]
    edited: str
    """The file with ANSWER in it."""
    spec_files: dict[str, str]
    """Fission's images run no application, so for its CLI these add a handler that loads the same code."""
    spec_entrypoint: str
    needs_build: bool = True


def _typescript_express() -> Project:
    files = {name: (_EXPRESS / name).read_text() for name in ("package.json", "package-lock.json", "tsconfig.json")}
    files["src/answer.ts"] = f'export const answer: string = "{ANSWER}";\n'
    application = """import express from "express";
import { answer } from "./answer.js";

const app = express();
app.get("/", (_request, response) => response.send(answer));
"""
    files["src/index.ts"] = application + "app.listen(3000);\n"
    manifest = json.loads(files["package.json"])
    compile_it = "esbuild src/handler.ts --bundle --packages=external --format=cjs --platform=node --outfile=handler.js"
    # Fission refuses an archive with links.
    manifest |= {"type": "commonjs", "scripts": {"postinstall": f"{compile_it} && rm -r node_modules/.bin"}}
    spec_files = {
        "package.json": json.dumps(manifest),
        "src/handler.ts": application + "module.exports = async () => ({ status: 200, body: answer });\n",
    }
    return Project("nodejs", files, "src/answer.ts", spec_files, "handler")


_FASTAPI = f"""from fastapi import FastAPI

app = FastAPI()


@app.get("/")
def index() -> str:
    return "{ANSWER}"
"""

PROJECTS = {
    "handler": Project(
        "python", {"main.py": f'def main():\n    return "{ANSWER}"\n'}, "main.py", {}, "main.main", needs_build=False
    ),
    "fastapi": Project(
        "python", {"main.py": _FASTAPI, "requirements.txt": "fastapi==0.168.4\n"}, "main.py", {}, "main.index"
    ),
    "typescript": _typescript_express(),
}
