"""Jobs' chances, worked out beside the planner's loop and kept until something changes."""

from collections.abc import Callable
from functools import cache

from scheduler.domain.facts import optional_seconds, optional_stamp, stamp
from scheduler.domain.work.jobs import is_open, promise_of
from scheduler.planning.live.chances import odds_of
from scheduler.planning.risk.odds import Odds
from scheduler.service.planner.follower import Follower
from taktsight_api.v1.plan_service_pb2 import ListChancesRequest, ListChancesResponse
from taktsight_api.v1.work_pb2 import Chance

Entries = dict[str, ListChancesResponse.Entry]


class Chances:
    """The simulation of the latest forecast that anybody has asked about."""

    def __init__(self) -> None:
        self._moment: object = None
        self._entries: Callable[[], Entries] = dict

    def page(self, request: ListChancesRequest, size: int) -> ListChancesResponse:
        """The first call after a change is slow, and is for a thread."""
        entries = self._entries()
        names = sorted(
            name
            for name in (entries.keys() & request.jobs if request.jobs else entries)
            if name > request.page_token
            and (entries[name].chance.at_risk or not request.at_risk_only)
        )
        token = names[size - 1] if len(names) > size else ""
        return ListChancesResponse(
            entries=[entries[n] for n in names[:size]], next_page_token=token
        )

    def follow(self, follower: Follower, now: int) -> None:
        if (moment := (follower.state.position, now // 60)) == self._moment:
            return
        plan, problem = follower.forecast(now), follower.problem()
        dates = {
            name: (optional_seconds(job, "due_time"), promise_of(job))
            for name, job in follower.state.jobs.items()
            if is_open(job)
        }

        @cache
        def entries() -> Entries:
            odds, found = odds_of(problem, plan), {}
            for name, (due, promise) in dates.items():
                own = odds.get(name)
                found[name] = ListChancesResponse.Entry(
                    job=name,
                    due_time=optional_stamp(due),
                    promise_time=optional_stamp(promise),
                    forecast_time=stamp(own.planned) if own else None,
                    chance=chance_message(own, due, promise) if own else None,
                )
            return found

        self._moment, self._entries = moment, entries


def chance_message(odds: Odds, due: int | None, promise: int | None) -> Chance:
    return Chance(
        p50_time=stamp(odds.date(0.5)),
        p80_time=stamp(odds.date(0.8)),
        on_time=None if due is None else odds.chance(due),
        promise_kept=None if promise is None else odds.chance(promise),
        at_risk=odds.is_at_risk(due, promise),
    )
