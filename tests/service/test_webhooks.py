import base64
import hmac
import re
import socket
import socketserver
import ssl
import subprocess
from email.utils import formatdate

import pytest
import standardwebhooks

from scheduler.service.delivery import outbox
from taktsight_api.errors import BadInput
from taktsight_api.v1 import alarm_service_pb2 as api
from taktsight_api.v1.site_service_pb2 import UpdateSiteRequest
from tests.domain.plant import HOUR, MINUTE, MONDAY, anomaly, workshop
from tests.service.harness import Running, eventually
from tests.service.receivers import Receiver, Socks5, hooked, serving

pytestmark = pytest.mark.usefixtures("receiver", "no_silence")
KEY = base64.b64encode(b"a key of the test's own!").decode()
FALL = "person_down"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(outbox, "FIRST_PAUSE_S", 0.01)
    monkeypatch.setattr(outbox, "LONGEST_PAUSE_S", 0.05)


def faults(running):
    listed = running.client.alarms.ListAlarms(api.ListAlarmsRequest()).alarms
    return [alarm for alarm in listed if alarm.kind == "webhook_failing"]


def test_each_step_of_an_alarm_reaches_a_receiver_that_fails_at_first(tmp_path, receiver, capfd):
    receiver.answer = lambda _: 204 if len(receiver.attempts) > 2 else 503
    with Running(tmp_path, site=hooked()) as running:
        running.see(anomaly("suspected"), anomaly("confirmed"))
        assert receiver.told(1) == ["confirmed 1"]
        assert len({post.headers["webhook-id"] for post in receiver.attempts}) == 1
        assert receiver.taken[0].json["text"] == "Alarm: A worker is down (cell-1, cam, alarms/1)"
        running.wait(2 * MINUTE)
        receiver.told(2)
        running.client.alarms.AcknowledgeAlarm(api.AcknowledgeAlarmRequest(name="alarms/1"))
        running.client.alarms.ResetAlarm(api.ResetAlarmRequest(name="alarms/1", force=True))
        assert receiver.told(4) == ["confirmed 1", "escalated 1", "acknowledged 1", "closed 1"]
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir() if file.is_file())
    assert b"private-path" not in stored + "".join(capfd.readouterr()).encode()


def test_delivery_resumes_after_a_restart_and_a_stale_alarm_is_not_announced_as_new(
    tmp_path, receiver
):
    with Running(tmp_path, site=hooked()) as running:
        running.see(anomaly("confirmed"))
        eventually(lambda: running.events("WebhookDelivered"))
        receiver.answer = lambda _: 503
        running.see(anomaly("confirmed", track=2), anomaly("confirmed", track=3))
        running.client.alarms.ResetAlarm(api.ResetAlarmRequest(name="alarms/2", force=True))
    receiver.answer = lambda _: 204
    with Running(tmp_path, now=MONDAY + HOUR):
        assert receiver.told(4)[:4] == ["confirmed 1", "past 2", "ongoing 3", "closed 2"]
    assert receiver.taken[1].json["text"].startswith("Earlier, at 2027-03-01 08:00, and since")


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (410, 1), (500, 11)])
def test_a_refused_message_is_given_up_and_is_a_fault_and_later_alarms_pass(
    tmp_path, receiver, monkeypatch, status, tries
):
    monkeypatch.setattr(outbox, "FAULT_S", 0)
    receiver.answer = lambda post: status if post.json["data"]["name"] == "alarms/1" else 204
    with Running(tmp_path, site=hooked()) as running:
        running.see(anomaly("confirmed"), anomaly("confirmed", track=2))
        assert receiver.told(1) == ["confirmed 2"]
        [fault] = eventually(lambda: faults(running))
        assert f"chat does not deliver: it answers {status}" in fault.text
        last = running.events("AlarmConfirmed")[1].position
        eventually(lambda: running.server.writer.latest.delivered["chat"] >= last)
        assert len(receiver.attempts) == tries + 1
        running.see(anomaly("confirmed", track=3))
        eventually(lambda: not faults(running)[0].tracks)


def test_a_receiver_that_is_gone_is_offered_new_alarms_only(tmp_path, receiver):
    receiver.answer = lambda _: 410
    with Running(tmp_path, site=hooked()) as running:
        running.see(anomaly("confirmed"))
        eventually(lambda: faults(running))
        running.client.alarms.AcknowledgeAlarm(api.AcknowledgeAlarmRequest(name="alarms/1"))
        running.see(anomaly("confirmed", track=2))
        eventually(lambda: len(receiver.attempts) == 2)
        assert [post.json["type"] for post in receiver.attempts] == ["alarm.confirmed"] * 2
        running.client.site.UpdateSite(UpdateSiteRequest(update_mask={"paths": ["webhooks"]}))
        eventually(lambda: not faults(running)[0].tracks)


def test_retry_after_is_obeyed_as_seconds_and_as_a_date_even_for_a_new_alarm(tmp_path, receiver):
    not_before = []

    def answer(post):
        if len(receiver.attempts) == 1:
            not_before.append(post.time + 1)
            return 429, {"Retry-After": "1"}, b""
        if len(receiver.attempts) == 2:
            not_before.append(int(post.time) + 2)
            return 503, {"Retry-After": formatdate(not_before[-1], usegmt=True)}, b""
        return 204

    receiver.answer = answer
    with Running(tmp_path, site=hooked()) as running:
        running.see(anomaly("confirmed"))
        eventually(lambda: receiver.attempts)
        running.see(anomaly("confirmed", track=2))
        assert receiver.told(2, FALL) == ["confirmed 1", "confirmed 2"]
    assert all(p.time >= t - 0.01 for p, t in zip(receiver.attempts[1:], not_before, strict=False))


def test_a_dead_receiver_delays_no_other_and_each_hears_only_its_priorities(
    tmp_path, receiver, monkeypatch
):
    site = hooked(min_priority="PRIORITY_EMERGENCY")
    site.webhooks["dead"].url_env = "DEAD_URL"
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("DEAD_URL", f"http://127.0.0.1:{mute.getsockname()[1]}")
        with Running(tmp_path) as running:
            running.see(anomaly("confirmed", zone="before the webhook"))
            running.client.site.UpdateSite(UpdateSiteRequest(site=site))
            intruder = anomaly("confirmed", kind="RESTRICTED_ZONE", rule="keep-out")
            running.see(intruder, anomaly("confirmed"))
            assert receiver.told(1) == ["confirmed 3"]


def test_a_secret_signs_by_the_standard_with_or_without_its_prefix_and_any_other_as_it_is(
    tmp_path, receiver, monkeypatch
):
    site, secrets = workshop(), {"A": f"whsec_{KEY}", "B": KEY, "C": "a plain secret"}
    for name, secret in secrets.items():
        monkeypatch.setenv(f"{name}_URL", f"{receiver.url}/{name}")
        monkeypatch.setenv(name, secret)
        site.webhooks[name].url_env, site.webhooks[name].secret_env = f"{name}_URL", name
    with Running(tmp_path, site=site) as running:
        running.see(anomaly("confirmed"))
        receiver.told(3)
    posts = {post.path[1:]: post for post in receiver.taken}
    for name in "AB":
        standardwebhooks.Webhook(secrets[name]).verify(posts[name].body, posts[name].headers)
    for name, count in (("B", 2), ("C", 1)):
        _, headers, body, _ = posts[name]
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        digest = base64.b64encode(hmac.digest(secrets[name].encode(), signed, "sha256")).decode()
        signatures = headers["webhook-signature"].split()
        assert f"v1,{digest}" in signatures and len(signatures) == count


def test_a_socks_proxy_and_the_systems_authorities_are_used(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=chat.test"
    names = ["-addext", "subjectAltName=DNS:chat.test", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context, secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Receiver()
    context.load_cert_chain(certificate, key)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks5)
    proxy.daemon_threads, proxy.hosts, proxy.receiver = True, [], secure
    for name in ("https_proxy", "HTTPS_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CHAT_URL", "https://chat.test/hook")

    def tried(scheme):
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        with Running(tmp_path, site=hooked()) as running:
            return running.client.alarms.TestWebhooks(api.TestWebhooksRequest()).failures["chat"]

    with serving(secure), serving(proxy):
        assert "proxy is no http, https or socks5" in tried("socks4")
        assert "certificate is not trusted" in tried("socks5")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))  # Moves the system's own store.
        assert tried("socks5") == ""
    assert proxy.hosts == ["chat.test"] * 2 and secure.told(1) == ["test"]


def slack(post):
    """By Slack's "Formatting message text": only `&`, `<` and `>` are escaped."""
    text = post.json["text"]
    assert post.json["mrkdwn"] is False and not post.json.get("link_names")
    assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)", text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def discord(post):
    """By Discord's "Execute Webhook"."""
    content = post.json["content"]
    assert post.json.keys() <= {"content", "allowed_mentions", "flags"} and post.json["flags"] == 4
    assert 0 < len(content.encode("utf-16-le")) // 2 <= 2000
    assert post.json["allowed_mentions"] == {"parse": []}
    assert post.path.endswith("?thread_id=7&wait=true")
    assert not re.search(r"[*_~`|\[<@\n]", re.sub(r"\\.", "", content))
    return re.sub(r"\\(.)", r"\1", content)


def teams(post):
    """By Microsoft's "Create and send messages", and the Adaptive Card schema 1.2."""
    [attachment] = post.json["attachments"]
    card = attachment["content"]
    assert post.json["type"] == "message" and len(post.body) < 28_000
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert (card["type"], card["version"]) == ("AdaptiveCard", "1.2")
    [block] = card["body"]
    [run] = block["inlines"]
    assert (block["type"], run["type"]) == ("RichTextBlock", "TextRun") and "{{" not in run["text"]
    return run["text"].replace("{ {", "{{")


def ntfy(post):
    """By ntfy's "Publishing": a longer body, or one that is not UTF-8, becomes an attachment."""
    assert len(post.body) <= 4096 and post.headers["content-type"].startswith("text/plain")
    assert post.headers["priority"] == "5" and "markdown" not in post.headers
    return post.body.decode()


def test_chat_services_get_their_own_formats_in_which_text_stays_text(
    tmp_path, receiver, monkeypatch
):
    paths = {
        slack: "/services/T0000/B0000/token",
        discord: "/api/webhooks/123456789012345678/to-ken?thread_id=7",
        teams: "/workflows/0a1b/triggers/manual/paths/invoke?sig=a%2Fb",
        ntfy: "/plant-alarms",
    }
    site, services = workshop(), {path[:6]: service for service, path in paths.items()}
    for service, path in paths.items():
        monkeypatch.setenv(name := service.__name__.upper(), receiver.url + path)
        site.webhooks[service.__name__].url_env = name
    site.webhooks["ntfy"].format = "ntfy"
    throttled = [(200, {}, b"Microsoft Teams endpoint returned HTTP error 429")]
    receiver.answer = lambda post: throttled.pop() if throttled and "sig=" in post.path else 200
    nasty, long = anomaly("confirmed"), anomaly("confirmed", track=2, zone="🔥" * 200)
    nasty.anomaly.text = "@everyone <!channel> **a** [b](c) `d` \\ &amp; {{DATE(e)}}\n# Öl"
    long.anomaly.text = "*" * 1000
    with Running(tmp_path, site=site) as running:
        running.see(nasty, long)
        eventually(lambda: len(receiver.taken) == 8)
    shown = [services[post.path[:6]](post) for post in receiver.taken]
    expected = f"Alarm: {' '.join(nasty.anomaly.text.split())} (cell-1, cam, alarms/1)"
    assert shown.count(expected) == sum(text.endswith("alarms/2)") for text in shown) == 4
    assert paths[teams] in {post.path for post in receiver.taken}


def test_an_output_that_could_never_work_is_refused_and_not_recorded(running):
    board = workshop()
    board.boards["hall"].port = "pigeon://loft"
    for site, cause in (
        (hooked(secret_env="NO_SUCH"), "has no NO_SUCH"),
        (hooked(format="fax"), "choose from standard, slack"),
        (board, "pigeon"),
    ):
        with pytest.raises(BadInput, match=cause):
            running.client.site.UpdateSite(UpdateSiteRequest(site=site))
    assert len(running.events("SiteConfigured")) == 1
