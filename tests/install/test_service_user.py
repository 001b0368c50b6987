"""Commands run as root leave the service's files its own. The service is the user `nobody`."""

import os
import re
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from scheduler.store.writer import open_writer
from taktsight.doctor.service import ask, check_scheduler
from taktsight_api.client import Client
from taktsight_api.errors import Unauthenticated, Unavailable
from taktsight_api.v1.alarm_service_pb2 import ListAlarmsRequest
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from tests.domain.plant import Plant, workshop
from tests.install.test_doctor import faults
from tests.service.harness import eventually
from tests.service.test_access import fetch

NOBODY = 65534
# It gives up root once it has started, as the interpreter may lie where only root can read.
SERVICE = f"""
import os, sys, pathlib, psutil
from tests.service.harness import Running, eventually
home = pathlib.Path(sys.argv[1])
with Running(home, credentials=home / "keys", http="127.0.0.1:0") as running:
    import anyio._backends._asyncio
    eventually(psutil.Process().children)  # The planner's process needs the interpreter too.
    os.setgroups([]), os.setgid({NOBODY}), os.setuid({NOBODY})
    print("ready", running.address, running.server.http_address, flush=True)
    sys.stdin.read()
    os._exit(0)
"""


@pytest.fixture
def home():
    if os.geteuid():
        pytest.skip("needs to be run as root")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        yield Path(folder)


def closed_to_the_service(home):
    search = ["find", home, "!", "-readable", "-o", "!", "-writable"]
    # With its own `user`, subprocess would fork in full, and gRPC can hang in such a child.
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    done = subprocess.run(user + search, capture_output=True, text=True, cwd="/")
    return (done.stdout + done.stderr).split()


def test_root_changes_credentials_and_locks_nobody_out(home, taktsight, monkeypatch):
    keys = home / "keys"
    created = taktsight("credentials", "create", keys).stdout
    tokens = dict(re.findall(r"^  (\w+) +(\S+)$", created, re.MULTILINE))
    command = [sys.executable, "-c", SERVICE, home]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as service:
        _, address, http = next(line for line in service.stdout if line[:5] == "ready").split()
        tls = ssl.create_default_context(cafile=keys / "certificate.pem")

        def alarms(token):
            with Client(address, token, keys / "certificate.pem") as client:
                listed = client.alarms.ListAlarms(ListAlarmsRequest()).alarms
            return [alarm.kind for alarm in listed if alarm.tracks]

        added = taktsight("credentials", "add", keys, "wall", "--role", "viewer").stdout
        assert taktsight("credentials", "revoke", keys, "mes").returncode == 0
        assert taktsight("credentials", "renew", keys).returncode == 0
        assert alarms(added) == []
        with pytest.raises(Unauthenticated):
            alarms(tokens["mes"])
        assert closed_to_the_service(home) == []

        os.chown(keys / "tokens.toml", 0, 0)
        status, report = fetch(f"https://{http}/health", tls)
        assert (status, report.splitlines()[0]) == (503, "not serving")
        assert "credentials: in trouble; the scheduler cannot read its tokens" in report
        assert fetch(f"https://{http}/health/alive", tls) == (200, "serving\n")
        with pytest.raises(Unavailable, match=r"tokens\.toml cannot be read: Permission denied"):
            alarms(added)
        with Client(address, tokens["camera"], keys / "certificate.pem") as camera:
            camera.cameras.ReportObservations(ReportObservationsRequest(camera="c", run="r"))
        monkeypatch.setenv("TAKTSIGHT_TOKEN", added)
        monkeypatch.setenv("TAKTSIGHT_CERTIFICATE", str(keys / "certificate.pem"))
        found = faults(check_scheduler(ask(address), address, is_expected=False))
        assert "not serving: credentials" in found[1] and "Permission denied" in found[1]
        listing = ["events", "export", "--db", home / "log.db"]
        eventually(lambda: "credentials_unreadable" in taktsight(*listing).stdout)

        os.chown(keys / "tokens.toml", NOBODY, NOBODY)
        eventually(lambda: alarms(added) == [])


def test_what_root_stores_in_the_services_folder_is_the_services(home, taktsight, tmp_path):
    with open_writer(str(tmp_path / "first.db")) as writer:
        writer.append(Plant(workshop()).log)
    (tmp_path / "events.jsonl").write_text(taktsight("events", "export", "--db", "first.db").stdout)
    for command in (
        f"init {home}/new/site",
        f"credentials create {home}/new/keys",
        f"events import events.jsonl --db {home}/log.db",
        f"events verify --db {home}/log.db",
        f"backup {home}/copy.db --db {home}/log.db",
    ):
        done = taktsight(*command.split(), umask=0o077)
        assert (done.returncode, closed_to_the_service(home)) == (0, []), (command, done.stderr)


def test_a_file_that_the_service_reads_through_its_group_keeps_that_group(home, taktsight):
    os.chown(home, 0, NOBODY), home.chmod(0o750)
    taktsight("credentials", "create", home)
    (home / "tokens.toml").chmod(0o640)
    taktsight("credentials", "revoke", home, "mes")
    stat = (home / "tokens.toml").stat()
    assert (stat.st_uid, stat.st_gid, stat.st_mode & 0o777) == (0, NOBODY, 0o640)
