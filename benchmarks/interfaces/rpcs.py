"""Each RPC, over a real socket. A list is read to its end, and a stream until it has caught up."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from google.protobuf.message_factory import GetMessageClass

from benchmarks.interfaces.plant import PATIENCE_S, REPEATS, Plant, Timings, refuse_gaps
from scheduler.calendars import DAY_S
from scheduler.domain.facts import stamp
from scheduler.tables.orders import import_request, read_orders
from taktsight_api.client import pages
from taktsight_api.v1.plan_service_pb2 import ConfirmPreviewRequest, EvaluateScenarioRequest
from taktsight_api.v1.site_service_pb2 import GetSiteRequest
from tests.interfaces.offered import rpcs

Fields = dict[str, Any]
_UNTIL_PLANNED = "until planned"
_STUBS = {
    "SiteService": "site",
    "JobService": "jobs",
    "PlanService": "plans",
    "AlarmService": "alarms",
    "EventService": "events",
    "CameraService": "cameras",
}


class Case(NamedTuple):
    name: str
    """It begins with the method's."""
    fields: Fields | Callable[[int], Fields]
    """Or by turn. A later case may build on an earlier one's same turn."""
    one_page: bool = False


def timings(plant: Plant) -> Timings:
    cases = [*_reads(plant), *_past(plant), *_jobs(plant), *_site(plant), *_alarms(plant)]
    refuse_gaps("RPCs", set(rpcs()), {case.name.partition(",")[0] for case in cases})
    for case in cases:
        method = rpcs()[case.name.partition(",")[0]]
        stub = getattr(plant.client, _STUBS[method.containing_service.name])
        fields = case.fields if callable(case.fields) else lambda _, same=case.fields: same
        requests = [GetMessageClass(method.input_type)(**fields(turn)) for turn in range(REPEATS)]
        call = partial(_call, getattr(stub, method.name), method, requests, case.one_page)
        planned = case.name.endswith(_UNTIL_PLANNED)
        figures = plant.time(partial(_and_plan, plant, call) if planned else call)
        if callable(case.fields) and not case.name.startswith("Get"):
            _finish_turns(call, requests)
        yield case.name, figures


def _call(invoke: Any, method: Any, requests: list[Any], one_page: bool, turn: int) -> None:
    request, requests[turn] = requests[turn], None
    if method.server_streaming:
        next(r for r in invoke(request, timeout=PATIENCE_S) if getattr(r, "caught_up", True))
    elif hasattr(request, "page_token") and not one_page:
        list(pages(invoke, request, PATIENCE_S))
    else:
        invoke(request, timeout=PATIENCE_S)


def _and_plan(plant: Plant, call: Callable[[int], None], turn: int) -> None:
    call(turn)
    plant.settle()


def _finish_turns(call: Callable[[int], None], requests: list[Any]) -> None:
    """A slow call is timed less often, but later cases need all of its turns made."""
    for turn, request in enumerate(requests):
        if request is not None:
            call(turn)


def _new_job(plant: Plant) -> Any:
    site = plant.client.site.GetSite(GetSiteRequest())
    job = read_orders(plant.folder / "more.csv", site)[0]
    job.ClearField("name")
    return job


def _downtime(hours: int) -> Fields:
    start_s = time.time() + 3600
    times = {"start_time": stamp(start_s), "end_time": stamp(start_s + 3600 * hours)}
    return {"resource": "press-0a", **times}


def _reads(plant: Plant) -> Iterator[Case]:
    job = {"name": "jobs/WO-000000"}
    yield Case("GetSite", {})
    yield Case("GetJob", job)
    yield Case("ListJobs", {})
    yield Case("ListJobs, closed", {"closed": True})
    yield Case("GetPlan", {"page_size": 5_000})
    yield Case("GetPlan, one job", {"jobs": ["WO-000000"]})
    yield Case("GetDispatchList", {"resource": "press-0a"})
    yield Case("ExplainJob", job)
    yield Case("EvaluateScenario", {"downtimes": [_downtime(4)]})
    yield Case("QuoteJob", {"job": _new_job(plant)})
    yield Case("ListChances", {})
    yield Case("ListRemedies", job)

    def preview(turn: int) -> Fields:
        scenario = EvaluateScenarioRequest(downtimes=[_downtime(1)])
        return {"preview": plant.client.plans.EvaluateScenario(scenario).preview}

    yield Case("ConfirmPreview", preview)

    def change(turn: int) -> Fields:
        made = plant.client.plans.ConfirmPreview(ConfirmPreviewRequest(**preview(turn)))
        return {"before_position": made.before_position, "position": made.position}

    yield Case("EvaluateUndo", change)
    yield Case("WatchBriefing", {"camera": "camera-0"})


def _past(plant: Plant) -> Iterator[Case]:
    head = plant.head()
    recent = {"after_position": head - head // 100}
    yield Case("GetPlan, in the past", lambda turn: {"position": head // 2 + turn})
    yield Case("ListRevisions", {})
    yield Case("CompareRevisions, a day", {"from_position": head - head // 6})
    yield Case("WatchRevisions, the last 1%", recent)
    yield Case("ListEvents, a page", {"after_position": head // 2}, one_page=True)
    yield Case("ListEvents, a rare type", {"types": ["SiteConfigured"]})
    yield Case("WatchEvents, the last 1%", recent)
    yield Case("GetEstimateReport", {})
    yield Case("GetStationReport", {})
    yield Case("ListStations", {})
    first_day = {"before_time": stamp(time.time() - 5 * DAY_S)}
    yield Case("PruneObservations, a day", first_day)


def _jobs(plant: Plant) -> Iterator[Case]:
    job, site = _new_job(plant), plant.client.site.GetSite(GetSiteRequest())
    step = {"operation_id": job.operations[0].operation_id}
    pins = [{"start_time": stamp(time.time() + (3 + turn) * DAY_S)} for turn in range(REPEATS)]

    def rush(**fields: Any) -> Callable[[int], Fields]:
        return lambda turn: {"name": f"jobs/rush-{turn}", **fields}

    yield Case("CreateJob", lambda turn: {"job_id": f"rush-{turn}", "job": job})
    yield Case(f"CreateJob, {_UNTIL_PLANNED}", lambda turn: {"job_id": f"new-{turn}", "job": job})
    weight = {"update_mask": {"paths": ["weight"]}}
    yield Case("UpdateJob", lambda turn: {"job": rush(weight=7)(turn), **weight})
    yield Case("HoldJob", rush(reason="no material"))
    yield Case("ResumeJob", rush())
    yield Case("PinOperation", lambda turn: rush(pin=pins[turn], **step)(turn))
    yield Case("UnpinOperation", rush(**step))
    yield Case("ReportStart", rush(resource=job.operations[0].options[0].resource, **step))
    yield Case("ReportProgress", rush(good_quantity=2, **step))
    yield Case("ReportFinish", rush(**step))
    yield Case("Book", lambda turn: {"entries": [rush(undo=True, **step)(turn)]})
    yield Case("CancelJob", rush())
    yield Case("ReopenJob", rush())
    same = import_request(read_orders(plant.folder / "orders.csv", site))
    yield Case("BatchChangeJobs, all, unchanged", {"changes": same.changes})


def _site(plant: Plant) -> Iterator[Case]:
    def longer(turn: int) -> Fields:
        downtime = {"name": f"downtimes/repair-{turn}", **_downtime(3)}
        return {"downtime": downtime, "update_mask": {"paths": ["end_time"]}}

    def escalation(turn: int) -> Fields:
        site = {"alarms": {"escalate_minutes": 3 + turn}}
        return {"site": site, "update_mask": {"paths": ["alarms"]}}

    yield Case("CreateDowntime", lambda n: {"downtime_id": f"repair-{n}", "downtime": _downtime(2)})
    yield Case("UpdateDowntime", longer)
    yield Case("ListDowntimes", {})
    yield Case("DeleteDowntime", lambda turn: {"name": f"downtimes/repair-{turn}"})
    yield Case(f"UpdateSite, {_UNTIL_PLANNED}", escalation)


def _alarms(plant: Plant) -> Iterator[Case]:
    names = [plant.raise_alarm() for _ in range(REPEATS)]

    def alarm(**fields: Any) -> Callable[[int], Fields]:
        return lambda turn: {"name": names[turn], **fields}

    def batch(turn: int) -> Fields:
        worker = {"track": 2, "type": "pose", "label": "sitting"}
        seen = [{"sequence": 100 * turn + n + 1, "worker": worker} for n in range(100)]
        return {"camera": "camera-0", "run": "now", "observations": seen}

    yield Case("ReportObservations, 100", batch)
    yield Case("ListAlarms", {})
    yield Case("ListAlarms, closed", {"closed": True})
    yield Case("GetAlarm", alarm())
    yield Case("ShelveAlarm", alarm(reason="a drill", end_time=stamp(time.time() + DAY_S)))
    yield Case("UnshelveAlarm", alarm())
    yield Case("AcknowledgeAlarm", alarm())
    yield Case("VerifyAlarm", alarm())
    yield Case("ResetAlarm", alarm(force=True))
    yield Case("TestLamps", {})
    yield Case("TestWebhooks", {})
    cameras = [plant.end_camera() for _ in range(REPEATS)]
    yield Case("RetireCamera", lambda turn: {"camera": cameras[turn]})
