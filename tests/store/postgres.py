"""A real PostgreSQL server for one test run, on a free loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def find_binaries():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    if pg_config := shutil.which("pg_config"):
        folder = Path(subprocess.check_output([pg_config, "--bindir"], text=True).strip())
        return folder if (folder / "initdb").exists() else None
    return None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, binaries, fsync="on", primary_port=None):
        """Given a primary's port, it is a streaming replica of that server."""
        self.binaries = binaries
        self.fsync = fsync
        self.folder = Path(tempfile.mkdtemp(prefix="taktsight-pg-"))
        self.port = free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--no-sync", "--username=taktsight"]
        if primary_port:
            options += ["--host=127.0.0.1", f"--port={primary_port}", "--checkpoint=fast"]
            self._run("pg_basebackup", "--write-recovery-conf", *options)
        else:
            self._run("initdb", "--auth=trust", "--encoding=UTF8", *options)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        options += f" -c fsync={self.fsync}"
        self._run("pg_ctl", "start", "--wait", "--log=server.log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    def url(self, database, port=None):
        return f"postgresql://taktsight@127.0.0.1:{port or self.port}/{database}"

    def create_database(self):
        name = f"site_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self.binaries / program, "--pgdata", self.folder / "data", *arguments]
        # Not subprocess's `user`: that needs a real fork, in which gRPC's handlers can abort.
        if self.user:
            command = ["setpriv", f"--reuid={self.user}", *command]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
