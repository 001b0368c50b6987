import httpx
import pytest

from scheduler.console.planner import uploads

JOB = {
    "jobId": "J1",
    "job": {
        "operations": [{"operationId": "a", "options": [{"resource": "saw", "duration": "60s"}]}]
    },
}


@pytest.fixture
def http(running):
    with httpx.Client(
        base_url=f"http://{running.server.http_address}", trust_env=False, timeout=60
    ) as client:
        yield client


def test_another_site_can_neither_write_nor_read_nor_frame_it(http, running):
    for headers in (
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
    ):
        assert http.post("/api/CreateJob", json=JOB, headers=headers).status_code == 403
        assert http.get("/console/chart", headers=headers).status_code == 403
    rebound = {"host": "elsewhere.example", "origin": "http://elsewhere.example"}
    assert http.post("/api/CreateJob", json=JOB, headers=rebound).status_code == 400
    assert http.get("/api/CreateJob").status_code in (404, 405)
    assert not running.events("JobCreated")
    linked = http.get("/", headers={"sec-fetch-site": "cross-site"})
    assert "frame-ancestors 'none'" in linked.headers["content-security-policy"]
    assert http.post("/api/CreateJob", json=JOB).json()["name"] == "jobs/J1"


def test_a_bad_request_gets_its_cause(http, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BYTES", 1 << 20)
    for path, body, words in [
        ("/api/CreateJob", b"{", "JSON"),
        ("/api/CreateJob", b"\xff", "utf-8"),
        ("/api/CreateJob", b'{"jobid": 1}', "jobid"),
        ("/api/CreateJob", b"[" * 100_000, "JSON"),
        ("/console/order", b"job,operation,resources,duration\nJ1,a,saw,soon", "soon"),
        ("/console/orders?dates=ymd", b"", "ymd"),
        ("/console/orders", b"x" * (2 << 20), "limit of 1 MiB"),
    ]:
        answer = http.post(path, content=body)
        assert (answer.status_code, words in answer.json()["message"]) == (400, True), answer.text
    assert http.post("/api/WatchEvents").status_code == 404
    assert http.get("/console/chart?position=999").status_code == 400
