import socket

from scheduler.server import _listen_on
from taktsight_api.addresses import Address


def test_an_http_answer_does_not_wait_for_the_acknowledgement_of_its_headers():
    with (
        _listen_on(Address("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
