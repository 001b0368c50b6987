import pytest

from tests.rules.shop import Shop


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("shop")) as running:
        yield running


@pytest.fixture
def shop(server):
    yield server
    server.clear()
