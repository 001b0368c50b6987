"""Each route of the HTTP port, as the pages call it. `benchmarks.console` times their drawing."""

from functools import partial
from typing import Any
from unittest.mock import Mock

import httpx
from starlette.routing import Match

from benchmarks.interfaces.plant import PATIENCE_S, REPEATS, Plant, Timings, refuse_gaps
from scheduler.console.routes import Console
from scheduler.service.transport.health_checks import HealthChecks
from scheduler.service.transport.web import build_app

_ONCE = ("/console/figures", "/console/chart?position=")
"""The server keeps these for a while, so only the first call tells."""


def timings(plant: Plant) -> Timings:
    head = plant.head()
    calls: dict[str, dict[str, Any]] = {
        "/": {},
        "/health": {},
        "/health/alive": {},
        "/metrics": {},
        "/console/status": {},
        "/console/chart": {},
        "/console/chart?position=": {"params": {"position": head - head // 10}},
        "/console/resources": {},
        "/console/day": {},
        "/console/site": {},
        "/console/table": {"content": b"operator,skills\nfitter,assembly"},
        "/console/morning": {"params": {"since": 0}},
        "/console/figures": {},
        "/console/picture": {},
        "/console/export/site.toml": {},
        "/console/export/plan.csv": {},
        "/console/export/plan.xlsx": {},
        "/console/export/alarms.csv": {},
        "/console/order": {"content": b"job,operation,resources,duration\nR-1,cut,press-0a,1h"},
        "/console/orders?preview": {"content": (plant.folder / "orders.csv").read_bytes()},
        "/api/GetDispatchList": {"json": {"resource": "press-0a"}},
        "/api/ListRevisions": {"json": {"afterPosition": head - head // 6}},
        "/api/EvaluateScenario": {"json": {"changes": [{"hold": {"name": "jobs/WO-000000"}}]}},
    }
    _refuse_untimed_routes([address.partition("?")[0] for address in calls])
    with httpx.Client(base_url=plant.url, timeout=PATIENCE_S, trust_env=False) as browser:
        for address, options in calls.items():
            call = partial(_call, browser, address, options)
            yield address, plant.time(call, 1 if address in _ONCE else REPEATS)


def _call(browser: httpx.Client, address: str, options: dict[str, Any], turn: int) -> None:
    method = "POST" if options.keys() - {"params"} else "GET"
    browser.request(method, address, **options).raise_for_status()


def _refuse_untimed_routes(paths: list[str]) -> None:
    pages = Console(Mock(), Mock(), Mock(), dict, None).routes()
    routes: Any = build_app(None, [], [*HealthChecks(Mock(), None).routes(), *pages]).routes
    scopes = [{"type": "http", "method": "GET", "path": path} for path in paths]
    timed = {next(r.path for r in routes if r.matches(s)[0] != Match.NONE) for s in scopes}
    refuse_gaps("routes", {route.path for route in routes}, timed)
