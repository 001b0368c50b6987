"""With the log away a fall reaches the board and the webhook, and the log later, each once."""

import resource
from contextlib import contextmanager

import psutil
import pytest

from scheduler.outputs.virtual_board import VirtualBoard
from scheduler.store.log import open_reader
from taktsight_api.client import Client
from taktsight_api.errors import Unavailable
from taktsight_api.v1 import alarm_service_pb2 as api
from taktsight_api.v1.camera_service_pb2 import ReportObservationsRequest
from taktsight_api.v1.site_service_pb2 import GetSiteRequest
from tests.domain.plant import anomaly
from tests.faults.rig import Serve
from tests.service.receivers import Receiver, serving
from tests.store.waiting import once_available, wait_until


@contextmanager
def full_disk(server, postgres):
    server.process.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    yield
    server.process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@contextmanager
def stopped_database(server, postgres):
    postgres.stop("immediate")
    try:
        yield
    finally:
        postgres.start()


@contextmanager
def hung_database(server, postgres):
    main = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
    main.suspend()
    processes = [main, *main.children()]
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def fall(track):
    steps = anomaly("suspected", track), anomaly("confirmed", track)
    steps[0].sequence, steps[1].sequence = 2 * track - 1, 2 * track
    return ReportObservationsRequest(camera="cam", run="run", observations=steps)


@pytest.mark.parametrize("outage", [full_disk, stopped_database, hung_database])
def test_a_fall_sounds_and_is_answered_while_the_log_is_away(
    outage, postgres, postgres_url, sqlite_url, tmp_path, monkeypatch
):
    url, site = sqlite_url if outage is full_disk else postgres_url, tmp_path / "site.toml"
    site.write_text('[webhooks.chat]\nurl_env = "CHAT_URL"\n')
    with VirtualBoard() as board, serving(Receiver()) as receiver:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("CHAT_URL", receiver.url)
        options = "--site", str(site), "--serial", board.url
        with Serve(url, *options) as server, Client(server.address) as client:
            wait_until(lambda: not board.panel().fault)
            with outage(server, postgres):
                for _ in range(2):
                    with pytest.raises(Unavailable):
                        client.cameras.ReportObservations(fall(1))
                wait_until(lambda: board.panel().buzzer and board.panel().fault)
                assert receiver.told(1, "person_down") == ["confirmed 1"]
                wait_until(lambda: board.press() or not board.panel().buzzer)
                with pytest.raises(Unavailable):
                    client.cameras.ReportObservations(fall(2))
                wait_until(lambda: board.panel().buzzer)
                listed = client.alarms.ListAlarms(api.ListAlarmsRequest()).alarms
                assert client.site.GetSite(GetSiteRequest()).webhooks  # `taktsight alarms` asks it.
                second = [alarm.name for alarm in listed if alarm.kind == "person_down"][1]
                client.alarms.AcknowledgeAlarm(api.AcknowledgeAlarmRequest(name=second))
                wait_until(lambda: not board.panel().buzzer)
                told = receiver.told(4, "person_down")

            # The camera sends only the first again; the second is in the log all the same.
            assert once_available(client.cameras.ReportObservations, fall(1)).accepted == 0
            client.alarms.ResetAlarm(api.ResetAlarmRequest(name=second, force=True))
            assert receiver.told(5, "person_down") == [*told, f"closed {second[7:]}"]
            with open_reader(url) as log:
                raised = [record.message().alarm for record in log.read(types={"AlarmRaised"})]
                answers = [record.message() for record in log.read(types={"AlarmAcknowledged"})]
            falls = [alarm.name for alarm in raised if alarm.kind == "person_down"]
            assert falls == [a.name for a in answers if a.name in falls] == ["alarms/1", second]
