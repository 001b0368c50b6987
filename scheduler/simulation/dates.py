"""The date that the planner gives each job on its arrival, held against the job's real finish."""

from collections.abc import Iterable
from statistics import fmean

from scheduler.domain.work.jobs import id_of
from scheduler.service.planner.follower import Follower
from taktsight_api.v1.work_pb2 import Job

PROBABILITY = 0.8


class Dates:
    """Watches a run, and notes each job's 80% date at the planner's first turn that places it."""

    def __init__(self, only: set[str] | None) -> None:
        self.given: dict[str, int] = {}
        self._only = only

    def __call__(self, follower: Follower, now: int) -> None:
        new = follower.state.jobs.keys() - self.given.keys() - follower.state.ended.keys()
        if new := new if self._only is None else new & self._only:
            odds = follower.odds(now, new)
            self.given.update((name, own.date(PROBABILITY)) for name, own in odds.items())


def content_s(job: Job) -> int:
    """Its standard work and setups, each on its first resource."""
    return sum(s.options[0].duration.seconds + s.options[0].setup.seconds for s in job.operations)


def judged(finished: Iterable[Job], dates: dict[str, int]) -> tuple[float, float]:
    """In percent: the dates that were kept, and how much shorter their lead time is than that of
    the total-work-content rule, with the least multiple that would have been kept as often.
    """
    jobs = [job for job in finished if id_of(job) in dates and content_s(job)]
    kept = sum(job.finish_time.seconds <= dates[id_of(job)] for job in jobs)
    if not kept:
        return 0.0, 0.0
    took = sorted((j.finish_time.seconds - j.create_time.seconds) / content_s(j) for j in jobs)
    by_rule_s = took[kept - 1] * fmean(map(content_s, jobs))
    promised_s = fmean(dates[id_of(job)] - job.create_time.seconds for job in jobs)
    return 100 * kept / len(jobs), 100 * (1 - promised_s / by_rule_s) if by_rule_s else 0.0
