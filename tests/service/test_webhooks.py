import base64
import hmac
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scheduler.service import metrics
from taktsight_api.errors import BadInput, Unavailable
from taktsight_api.v1.alarm_service_pb2 import AcknowledgeAlarmRequest, ResetAlarmRequest
from taktsight_api.v1.site_pb2 import Webhook
from taktsight_api.v1.site_service_pb2 import UpdateSiteRequest
from tests.domain.plant import HOUR, MINUTE, MONDAY, anomaly, sight, workshop
from tests.service.harness import Running, eventually
from tests.store.waiting import once_available

KEY = b"a key of the test's own"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        signed = (
            f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
        )
        signature = "v1," + base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        self.server.attempts.append(self.headers["webhook-id"])
        takes = len(self.server.attempts) > self.server.refusals
        if takes and self.headers["webhook-signature"] == signature:
            self.server.messages.append(json.loads(body))
        self.send_response(204 if takes else 503)
        self.end_headers()

    def log_message(self, *_):
        """Silent."""


@pytest.fixture
def receiver(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.attempts, server.messages, server.refusals = [], [], 0
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("CHAT_URL", f"http://127.0.0.1:{server.server_port}/private-path")
        monkeypatch.setenv("CHAT_SECRET", "whsec_" + base64.b64encode(KEY).decode())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def hooked(**fields):
    site = workshop()
    site.webhooks["chat"].CopyFrom(Webhook(url_env="CHAT_URL", secret_env="CHAT_SECRET", **fields))
    return site


def types(receiver, count):
    eventually(lambda: len(receiver.messages) >= count)
    return [message["type"].removeprefix("alarm.") for message in receiver.messages]


def test_a_signed_alarm_reaches_a_receiver_that_fails_at_first(tmp_path, receiver, capfd):
    receiver.refusals = 2
    with Running(tmp_path, site=hooked()) as running:
        running.see(anomaly("suspected"), anomaly("confirmed"), sight("ended"))
        assert types(receiver, 1) == ["confirmed"]
        assert len(receiver.attempts) == 3 and len(set(receiver.attempts)) == 1
        assert receiver.messages[0]["text"] == "Alarm: A worker is down (cell-1, cam, alarms/1)"
        running.wait(2 * MINUTE)
        types(receiver, 2)
        running.client.alarms.AcknowledgeAlarm(AcknowledgeAlarmRequest(name="alarms/1"))
        running.client.alarms.ResetAlarm(ResetAlarmRequest(name="alarms/1"))
        assert types(receiver, 4) == ["confirmed", "escalated", "acknowledged", "closed"]
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"private-path" not in stored + "".join(capfd.readouterr()).encode()


def test_delivery_resumes_after_a_restart_and_a_stale_alarm_is_not_announced_as_new(
    tmp_path, receiver
):
    with Running(tmp_path, site=hooked()) as running:
        running.see(anomaly("confirmed", zone="first"))
        eventually(lambda: running.events("WebhookDelivered"))
        receiver.refusals = 10**6
        running.see(
            anomaly("confirmed", zone="over"), anomaly("confirmed", zone="lasting"), sight("ended")
        )
        running.client.alarms.ResetAlarm(ResetAlarmRequest(name="alarms/2"))
    receiver.refusals = 0
    with Running(tmp_path, now=MONDAY + HOUR):
        assert types(receiver, 4)[:4] == ["confirmed", "past", "ongoing", "closed"]
    assert receiver.messages[1]["text"].startswith(
        "Earlier, at 2027-03-01 08:00, and since answered"
    )


def test_trouble_with_the_log_neither_repeats_a_message_nor_blames_the_receiver(
    tmp_path, receiver, monkeypatch
):
    failed = metrics.FAILED_DELIVERIES.labels("chat")
    with Running(tmp_path, site=hooked()) as running:
        log, refused, before = running.server.writer.log, [], failed._value.get()
        append = log.append

        def refuse_the_first_receipt(records, archived):
            if not refused and any(record.type == "WebhookDelivered" for record in records):
                refused.append(records)
                raise Unavailable("the disk is full")
            append(records, archived)

        monkeypatch.setattr(log, "append", refuse_the_first_receipt)
        running.see(anomaly("confirmed"), sight("ended"))
        eventually(lambda: refused)
        request = AcknowledgeAlarmRequest(name="alarms/1")
        once_available(running.client.alarms.AcknowledgeAlarm, request)
        assert types(receiver, 2) == ["confirmed", "acknowledged"]
    assert failed._value.get() == before


def test_a_dead_receiver_delays_no_other_and_each_hears_only_its_priorities(
    tmp_path, receiver, monkeypatch
):
    site = hooked(min_priority="PRIORITY_EMERGENCY")
    site.webhooks["dead"].url_env, site.webhooks["dead"].secret_env = "DEAD_URL", "CHAT_SECRET"
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("DEAD_URL", f"http://127.0.0.1:{mute.getsockname()[1]}")
        with Running(tmp_path) as running:
            running.see(anomaly("confirmed", zone="before the webhook"))
            running.client.site.UpdateSite(UpdateSiteRequest(site=site))
            running.see(
                anomaly("confirmed", kind="RESTRICTED_ZONE", rule="keep-out"),
                anomaly("confirmed"),
                sight("ended"),
            )
            assert types(receiver, 1) == ["confirmed"]
            assert receiver.messages[0]["data"]["name"] == "alarms/3"


def test_an_output_that_could_never_work_is_refused_and_not_recorded(running, tmp_path):
    with pytest.raises(BadInput, match="has no CHAT_URL"):
        running.client.site.UpdateSite(UpdateSiteRequest(site=hooked()))
    site = workshop()
    site.boards["hall"].port = "pigeon://loft"
    with pytest.raises(BadInput, match="pigeon"):
        running.client.site.UpdateSite(UpdateSiteRequest(site=site))
    assert len(running.events("SiteConfigured")) == 1
