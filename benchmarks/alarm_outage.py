"""From a camera's confirmed fall to the buzzer and to the webhook, just as the log has gone away.

The fall goes through the real uplink to `serve`, a simulated board and a local receiver.
"""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.reporting import report
from perception.watch.spool import Spool
from perception.watch.uplink import Uplink
from scheduler.outputs.virtual_board import VirtualBoard
from taktsight_api.client import Client
from tests.domain.plant import anomaly, sight
from tests.faults.rig import Serve
from tests.faults.test_alarms_in_outages import full_disk, hung_database, stopped_database
from tests.service.harness import eventually
from tests.service.receivers import Receiver, serving
from tests.store.postgres import Postgres, find_binaries


def measure(outage: Any, postgres: Postgres, folder: Path) -> dict[str, Any]:
    url = f"{folder}/log.db" if outage is full_disk else postgres.create_database()
    (site := folder / "site.toml").write_text('[webhooks.chat]\nurl_env = "CHAT_URL"\n')
    with VirtualBoard() as board, serving(Receiver()) as receiver:
        os.environ.update(CHAT_URL=receiver.url, no_proxy="127.0.0.1")
        with (
            Serve(url, "--site", str(site), "--serial", board.url) as server,
            Client(server.address) as client,
            closing(Uplink(client.cameras, "yard", Spool(folder / "spool.db"))) as uplink,
        ):
            uplink.report([sight("seeing")])
            uplink.flush()
            eventually(lambda: board.lines and not board.panel().fault)
            with outage(server, postgres):
                decided = time.time()
                uplink.report([anomaly("confirmed")])
                eventually(lambda: board.panel().buzzer)
                buzzer_s = time.time() - decided
                [post, *_] = eventually(lambda: receiver.taken)
    return {"outage": outage.__name__, "buzzer s": buzzer_s, "webhook s": post.time - decided}


if __name__ == "__main__":
    with Postgres(find_binaries()) as database:
        rows = []
        for kind in (full_disk, stopped_database, hung_database):
            with tempfile.TemporaryDirectory() as scratch:
                rows.append(measure(kind, database, Path(scratch)))
    report("alarm_outage", rows)
