"""Where gRPC, the databases and pyserial behave otherwise than one would expect."""

import os
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import pytest

from scheduler.outputs.link import check_url
from scheduler.outputs.protocol import Lamps
from scheduler.outputs.virtual_board import VirtualBoard
from scheduler.service import feed
from scheduler.service.transport import web
from scheduler.store.writer import open_writer
from taktsight_api.addresses import Address
from taktsight_api.client import Client
from taktsight_api.errors import BadInput, Unavailable
from taktsight_api.v1.camera_service_pb2 import WatchBriefingRequest
from taktsight_api.v1.event_service_pb2 import WatchEventsRequest
from taktsight_api.v1.site_service_pb2 import GetSiteRequest
from tests.outputs.test_link import Service
from tests.service.harness import Running
from tests.store.fixtures import postgres, postgres_url, sqlite_url  # noqa: F401
from tests.store.samples import observations, tamper


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Running(tmp_path_factory.mktemp("assumptions"), http="127.0.0.1:0") as server:
        yield server


def hold_up(running, until):
    """Keeps the server's event loop busy, as a large import does."""
    held = threading.Event()
    loop = running.server._tasks[0].get_loop()
    loop.call_soon_threadsafe(lambda: (held.set(), until.wait(120)))
    assert held.wait(60)


def test_a_quiet_stream_outlasts_its_pings_and_a_busy_server(running):
    """A server hangs up at the third ping that comes too soon, and a client at one unanswered."""
    with ThreadPoolExecutor() as pool, Client(running.address) as client:
        stream = client.cameras.WatchBriefing(WatchBriefingRequest(camera="cam"))
        next(stream)
        ending = pool.submit(next, stream)
        hold_up(running, over := threading.Event())
        time.sleep(12)
        over.set()
        time.sleep(15)
        assert not ending.done(), ending.exception()


def test_no_call_of_a_crowd_is_cancelled_while_the_server_is_busy(running):
    with grpc.insecure_channel(running.address, [("grpc.enable_http_proxy", 0)]) as channel:
        get_site = channel.unary_unary("/taktsight_api.v1.SiteService/GetSite")
        get_site(b"", timeout=60)
        hold_up(running, over := threading.Event())
        calls = [get_site.future(b"", timeout=300) for _ in range(2_000)]
        time.sleep(1)
        over.set()
        assert {call.code() for call in calls} == {grpc.StatusCode.OK}


def test_a_watcher_past_the_limit_is_told_to_come_back(running, monkeypatch):
    monkeypatch.setattr(feed, "WATCHERS", 0)
    with pytest.raises(Unavailable, match="watchers are connected already"):
        next(running.client.events.WatchEvents(WatchEventsRequest()))


def test_a_standby_is_reached_though_the_first_servers_name_has_gone(running):
    gone = "no..name:50051"  # It is malformed, so no name server is asked.
    with Client(f"{gone},{running.address}") as client:
        assert not client.site.GetSite(GetSiteRequest()).resources
    with Client(gone) as client, pytest.raises(Unavailable, match="host is not known"):
        client.site.GetSite(GetSiteRequest())


def test_a_name_is_resolved_and_the_webs_proxy_is_passed_by(running, taktsight):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        proxies = dict.fromkeys(("grpc_proxy", "https_proxy", "http_proxy"), url)
        environment = os.environ | proxies | {"no_proxy": "", "no_grpc_proxy": ""}
        address = running.address.replace("127.0.0.1", "localhost")
        assert taktsight("alarms", "--server", address, env=environment).returncode == 0


def test_an_upload_that_stalls_is_given_up(running, monkeypatch):
    monkeypatch.setattr(web, "STALL_S", 0.2)
    with socket.create_connection(Address.parse(running.server.http_address), 60) as line:
        line.sendall(b"POST /console/orders HTTP/1.1\r\nhost: localhost\r\n")
        line.sendall(b"content-length: 100\r\n\r\njob,")
        assert line.recv(100).startswith(b"HTTP/1.1 400")


def test_sqlite_commits_nothing_while_its_journal_is_being_emptied(sqlite_url):  # noqa: F811
    with open_writer(sqlite_url) as log, ThreadPoolExecutor() as pool:
        scrub, heads = log.database.scrub, []

        def watched_scrub():
            pool.submit(log.append, observations(2, 2))
            time.sleep(0.5)
            heads.append(log.head())
            return scrub()

        log.append(observations(1, 1))
        log.database.scrub = watched_scrub
        list(log.erase_observations(before_us=2**62))
    assert heads == [1]


def test_an_administrators_timeouts_cut_off_no_work(postgres_url):  # noqa: F811
    name = postgres_url.rpartition("/")[2]
    tamper(postgres_url, f"ALTER DATABASE {name} SET statement_timeout = '1s'")
    with open_writer(postgres_url) as log, log.database.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(1.1)").scalar() == 1


def test_a_writer_passes_over_a_server_that_only_reads(postgres_url):  # noqa: F811
    name = postgres_url.rpartition("/")[2]
    tamper(postgres_url, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    with pytest.raises(Unavailable, match="session is read-only"):
        open_writer(postgres_url)


@pytest.mark.parametrize(
    "url", ["socket://127.0.0.1", "rfc2217://127.0.0.1:x", "hwgrep://(", "alt://x?class=VERSION"]
)
def test_a_serial_url_that_could_never_open_is_refused_at_once(url):
    with pytest.raises(BadInput, match="pyserial URL"):
        check_url(url)


def test_a_board_comes_back_though_clients_have_taken_every_low_descriptor():
    with ExitStack() as stack:
        allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed[0], 2048), allowed[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, allowed)
        board = stack.enter_context(VirtualBoard(pty=True))
        service = stack.enter_context(closing(Service(board.url)))
        service.show_until(Lamps(), lambda: service.presence[-1:] == [True])
        spares = socket.socketpair()  # For the board's own end.
        board.unplug()
        service.show_until(Lamps(), lambda: service.presence[-1] is False)
        while stack.enter_context(socket.socket()).fileno() < 1024:
            pass
        for spare in spares:
            spare.close()
        board.plug()
        service.show_until(Lamps(), lambda: service.presence[-1] is True)
