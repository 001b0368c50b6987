"""The console behind a real nginx, which is set up as the manual says."""

import os
import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.console.browsing import Tab, create_credentials
from tests.domain.plant import anomaly, sight, workshop
from tests.service.harness import Running, eventually

MANUAL = (Path(__file__).parents[2] / "docs/console.md").read_text()
SNIPPET = re.search(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
HOST_LINE = "proxy_set_header Host $http_host;"
ORDERS = "job,operation,resources,duration\nA-1,cut,saw,30\n"


@pytest.fixture
def nginx(program, tmp_path):
    """Runs the manual's snippet with some of its text replaced, and gives the port."""

    @contextmanager
    def run(running, replacements):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        text = SNIPPET
        for old, new in {
            **replacements,
            "listen 443": f"listen 127.0.0.1:{port}",
            "127.0.0.1:8080": running.server.http_address,
            "/etc/nginx/plant.pem": "keys/certificate.pem",
            "/etc/nginx/plant.key": "keys/key.pem",
            "/etc/taktsight/credentials": "keys",
        }.items():
            assert old in text
            text = text.replace(old, new)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        user = "user root;" if os.geteuid() == 0 else ""
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; pid nginx.pid; {user} events {{}} "
            f"http {{access_log off; {folders}{text}}}"
        )
        command = [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command) as process:
            try:
                eventually(lambda: (tmp_path / "nginx.pid").exists() or process.poll())
                assert process.poll() is None
                yield port
            finally:
                process.terminate()

    return run


WITHOUT_TLS, WITHOUT_TOKENS = {" ssl;": ";"}, {"proxy_pass https": "proxy_pass http"}
AT_ROOT = {"location /taktsight/": "location /"}


@pytest.mark.parametrize(
    ("url", "replacements"),
    [
        ("https://plant.example:{}/taktsight", {}),
        ("https://plant.example:{}", AT_ROOT | WITHOUT_TOKENS | {"$http_host": "$host"}),
        ("http://plant.example:{}", AT_ROOT | WITHOUT_TLS),
        ("http://plant.example:{}/taktsight", WITHOUT_TLS | WITHOUT_TOKENS | {HOST_LINE: ""}),
    ],
    ids=["as written", "no tokens, no port in Host", "no TLS", "neither, and nginx's own Host"],
)
def test_orders_are_imported_changed_and_exported_through_nginx(
    browser, nginx, tmp_path, url, replacements
):
    tokens = create_credentials(tmp_path / "keys")
    needs_token = not WITHOUT_TOKENS.keys() <= replacements.keys()
    access = (
        {"credentials": tmp_path / "keys"} if needs_token else {"http_names": ["Plant.example"]}
    )
    with (
        Running(tmp_path, http="127.0.0.1:0", **access) as running,
        nginx(running, replacements) as port,
        Tab(browser, url.format(port), ignore_https_errors=True) as tab,
    ):
        page = tab.page
        page.goto(f"{tab.url}#orders")
        if needs_token:
            page.get_by_label("Token").fill(tokens["planner"])
            page.keyboard.press("Enter")
            page.locator("dialog").wait_for(state="detached")
        tab.upload(ORDERS)
        tab.press("Import")
        page.get_by_role("link", name="See the plan").click()
        tab.shows("Revision 1 · 1 operation")
        assert "A-1,cut,saw" in tab.download("↓ csv").read_text()
        tab.press("Add downtime")
        tab.press("See the effect")
        tab.press("Confirm")
        tab.shows("Downtimes: 1")


def test_through_nginx_another_site_can_neither_forge_a_request_nor_rebind_its_name(
    browser, nginx, tmp_path
):
    create_credentials(tmp_path / "keys")
    settings = {"site": workshop(), "http": "127.0.0.1:0", "http_names": ["plant.example"]}
    other_site = {"location /taktsight/": "location = /other { return 200 hello; } location /"}
    with (
        Running(tmp_path, **settings) as running,
        nginx(running, WITHOUT_TLS | WITHOUT_TOKENS | other_site) as port,
        browser.new_context() as context,
    ):
        running.see(sight("seeing"), anomaly("confirmed"))
        page = context.new_page()
        page.goto(f"http://other.example:{port}/other")
        post = """([url, options]) =>
            fetch(url, {method: "POST", body: '{"name": "alarms/1"}', ...options})
              .then((answer) => answer.status, () => "blocked")"""
        own, console = f"http://plant.example:{port}", {"headers": {"x-requested-with": "console"}}
        for options in ({"mode": "no-cors"}, console):
            assert page.evaluate(post, [f"{own}/api/AcknowledgeAlarm", options]) == "blocked"
        # other.example leads to this nginx, as it would after a rebinding.
        assert page.evaluate(post, ["/api/AcknowledgeAlarm", console]) == 400
        assert page.evaluate("fetch('/console/status').then((answer) => answer.status)") == 400
        assert not running.events("AlarmAcknowledged")

        page.goto(f"{own}/other")
        assert page.evaluate(post, ["/api/AcknowledgeAlarm", console]) == 200
        refusal = httpx.get(
            f"http://127.0.0.1:{port}/", headers={"host": "typo.example"}, trust_env=False
        )
        assert "--http-name" in refusal.json()["message"]
