"""Two programs, each in two versions, that between them take every step of create, update and delete."""

from tests.core.deploying import Resource, answers, folder

BUILDS = {"build.sh": 'cp -r "$SRC_PKG" "$DEPLOY_PKG"\n'}


class Program:
    def __init__(self, name, directory):
        self.name, self.directory = name, directory / name
        self.resources = {}

    async def up(self, fission, version):
        for kind, arguments in self.declare(fission.settings.namespace, version):
            await self.resources.setdefault(kind, Resource(kind, self.name)).up(fission, **arguments)

    async def destroy(self, fission, version=None):
        for resource in reversed(self.resources.values()):
            await resource.destroy(fission)

    async def check(self, fission, version):
        """It serves that version, and the cluster agrees with its state."""
        await answers(fission, self.name, version)
        await self.check_state(fission, version)

    async def check_state(self, fission, version):
        for kind, arguments in self.declare(fission.settings.namespace, version):
            await self.resources[kind].refresh(fission)
            assert (await self.resources[kind].changes(fission, **arguments))[1] == [], f"{kind} {self.name}"


class Plain(Program):
    """Needs an Environment called python, with a builder."""

    def declare(self, namespace, version):
        source = folder(self.directory, version, large=True, **BUILDS)
        yield "Package", {"environment": "python", "source_dir": source, "build_command": "sh build.sh"}
        yield "Function", {"environment": "python", "package": self.name, "labels": {"version": version}}
        yield "HTTPTrigger", {"function": self.name, "path": f"/{namespace}/{self.name}/{version}"}


class WholeApp(Program):
    def declare(self, namespace, version):
        arguments = {
            "language": "python",
            "source_dir": folder(self.directory, version, large=True),
            "route": f"/{namespace}/{self.name}/{version}",
            "env_vars": {"VERSION": version},
            "schedule": "@yearly" if version == "one" else None,
        }
        yield "App", arguments
