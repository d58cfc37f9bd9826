"""A real PostgreSQL server from conda-forge, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from unittest import mock

import psycopg

from fission_local import tools

AS_ROOT = os.geteuid() == 0
# PostgreSQL refuses to run as root, and another user cannot read root's own cache.
SERVER_USER = {"user": "nobody", "group": 65534, "extra_groups": []} if AS_ROOT else {}
SHARED_CACHE = {"FISSION_LOCAL_CACHE": "/var/cache/fission-local"} if AS_ROOT else {}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """A PostgreSQL server that tests can stop and start."""

    def __init__(self):
        with mock.patch.dict(os.environ, SHARED_CACHE):
            self.bin = tools.install(["postgresql"])
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self.port = free_port()
        (self.folder / "password").write_text("admin")
        if AS_ROOT:
            shutil.chown(self.folder, "nobody")
        self._run("initdb", "-D", "data", "-U", "admin", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c timezone=Asia/Tokyo -c log_statement=ddl"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-t", "180", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-D", "data", "-t", "180", "-m", mode)

    def remove(self):
        if self.is_running:
            self.stop("immediate")
        shutil.rmtree(self.folder)

    @property
    def is_running(self):
        return (self.folder / "data" / "postmaster.pid").exists()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def new_database(self):
        """The DSN of an empty database. Its owner is no superuser, as with a managed service."""
        name = f"console_{uuid.uuid4().hex[:8]}"
        with self._connect_as_admin() as admin:
            admin.execute(f"CREATE ROLE {name} LOGIN CREATEROLE PASSWORD 'db-s3cret'")
            admin.execute(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgres://{name}:db-s3cret@127.0.0.1:{self.port}/{name}"

    def copy_of(self, dsn):
        """The DSN of a copy of a database that nobody is connected to, under another name."""
        name = dsn.rpartition("/")[2]
        with self._connect_as_admin() as admin:
            admin.execute(f"CREATE DATABASE {name}_copy OWNER {name} TEMPLATE {name}")
        return f"{dsn}_copy"

    def _connect_as_admin(self):
        return psycopg.connect(f"postgres://admin:admin@127.0.0.1:{self.port}/postgres", autocommit=True)

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self.bin / program, *arguments],
            cwd=self.folder,
            env={"LC_ALL": "C"},
            capture_output=True,
            text=True,
            timeout=300,
            **SERVER_USER,
        )
        assert done.returncode == 0, done.stdout + done.stderr
