"""Changing the site: over the API, from a site file, and by downtime."""

from collections.abc import Sequence

from scheduler.domain import limits
from scheduler.domain.alarms import announce
from scheduler.domain.facts import Fact, Facts, stamp
from scheduler.domain.field_masks import copy_of, updated
from scheduler.domain.plant.merging import merge_sites
from scheduler.domain.plant.site import check_site
from scheduler.domain.state import State
from scheduler.domain.work.jobs import Capabilities, is_open, job_faults, resource_faults
from scheduler.domain.work.outlooks import work_left
from scheduler.domain.work.routings import routing_faults
from taktsight_api.errors import AlreadyExists, BadInput, Failure, NotFound, Stale
from taktsight_api.v1 import events_pb2 as events
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Downtime

_SITE_FIELDS = [field.name for field in Site.DESCRIPTOR.fields if field.name != "etag"]
_DOWNTIME_FIELDS = ("resource", "operator", "start_time", "end_time", "reason")
_FIRST_ETAG = "0"
DOWNTIMES = 100_000


def site_with_etag(state: State) -> Site:
    """A site that was never configured has an etag too, so that its first changes can collide."""
    site = copy_of(state.site)
    site.etag = site.etag or _FIRST_ETAG
    return site


def update_site(state: State, given: Site, paths: Sequence[str], now: float = 0) -> Facts:
    """Running work follows changed hours from `now` on."""
    if given.etag and given.etag != (state.site.etag or _FIRST_ETAG):
        raise Stale("the site has changed since it was read", "site.etag")
    site = updated(state.site, given, paths, _SITE_FIELDS)
    site.DiscardUnknownFields()
    try:
        _check(state, site)
    except Failure as failure:
        failure.field = f"site.{failure.field}".rstrip(".")
        raise
    if site != state.site:
        yield Fact(events.SiteConfigured(site=site, work_left=work_left(state, site, int(now))))


def import_site_file(state: State, file: Site, now: float = 0) -> Facts:
    """Applies what has changed in the file since its last import, and keeps other edits.

    It refuses nothing, as that would keep the server down. A notice says what is left out.
    """
    if file == state.site_file:
        return
    # A first file is most often an export of the running site that somebody has edited.
    is_first = not state.site_file.ListFields()
    sides = (file, state.site) if is_first else (state.site, file)
    site, conflicts = merge_sites(state.site_file, *sides)
    try:
        _check(state, site)
    except Failure as failure:
        text = f"The site file is not applied, and the site stays as it was: {failure}"
        yield from announce(state, "site_file_conflict", text, now)
        return
    left = work_left(state, site, int(now))
    yield Fact(events.SiteConfigured(site=site, file=file, work_left=left))
    if conflicts:
        kept = "file" if is_first else "running site"
        text = f"The site file and the running site differ, and the {kept}'s values hold"
        yield from announce(state, "site_file_conflict", f"{text}: {', '.join(conflicts)}", now)


def create_downtime(state: State, downtime_id: str, given: Downtime, now: float) -> Facts:
    limits.refuse(limits.name_faults(downtime_id, "downtime_id"))
    name = f"downtimes/{downtime_id}"
    if name in state.downtimes:
        raise AlreadyExists(f"the downtime {downtime_id} exists already", "downtime_id")
    if len(state.downtimes) >= DOWNTIMES:
        raise Failure(f"a site holds at most {DOWNTIMES:,} downtimes at a time")
    yield _schedule(
        state, updated(Downtime(name=name, start_time=stamp(int(now))), given, (), _DOWNTIME_FIELDS)
    )


def update_downtime(state: State, given: Downtime, paths: Sequence[str]) -> Facts:
    old = _downtime(state, given.name, "downtime.name")
    if (new := updated(old, given, paths, _DOWNTIME_FIELDS)) != old:
        yield _schedule(state, new)


def delete_downtime(state: State, name: str, undone: bool = False) -> Facts:
    yield Fact(events.DowntimeRemoved(name=_downtime(state, name, "name").name, undone=undone))


def _check(state: State, site: Site) -> None:
    check_site(site)
    limits.refuse(routing_faults(site))
    old = state.site
    keeps_resources = bool(old.resources) == bool(site.resources) and all(
        (new := site.resources.get(name))
        and new.capacity >= was.capacity
        and new.batch <= was.batch
        for name, was in old.resources.items()
    )
    if keeps_resources and old.operators == site.operators:
        return
    capabilities = Capabilities(site)
    for job in filter(is_open, state.jobs.values()):
        for fault in job_faults(job, capabilities):
            raise Failure(f"the new site does not fit open work: {fault}")


def _downtime(state: State, name: str, field: str) -> Downtime:
    limits.id_in(name, "downtimes", field)
    if name not in state.downtimes:
        raise NotFound(f"there is no {name}", field)
    return state.downtimes[name]


def _schedule(state: State, downtime: Downtime) -> Fact:
    site = state.site
    if downtime.resource and downtime.operator:
        raise BadInput("a downtime is either a resource's or an operator's", "downtime.operator")
    if downtime.resource in site.operators and downtime.resource not in site.resources:
        downtime.resource, downtime.operator = "", downtime.resource
    if not downtime.operator:
        limits.refuse(resource_faults(downtime.resource, site, "resource"), "downtime.")
    elif downtime.operator not in site.operators:
        shown = downtime.operator[: limits.NAME_LENGTH]
        raise BadInput(f"the site has no operator {shown!r}", "downtime.operator")
    limits.refuse(limits.text_faults(downtime.reason, "reason"), "downtime.")
    for field in ("start_time", "end_time"):
        limits.refuse(limits.time_faults(downtime, field), "downtime.")
    if not downtime.HasField("start_time"):
        raise BadInput("a downtime needs a start", "downtime.start_time")
    if downtime.HasField("end_time") and downtime.end_time.seconds <= downtime.start_time.seconds:
        raise BadInput("a downtime has to end after it starts", "downtime.end_time")
    return Fact(events.DowntimeScheduled(downtime=downtime))
