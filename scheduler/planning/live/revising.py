"""Repairs and improves a published plan, in which moving work has a price."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from scheduler.planning.live.absorbing import absorptions
from scheduler.planning.live.idling import without_idling
from scheduler.planning.live.pricing import displaced_leads, price_of
from scheduler.planning.model.plan import Planner
from scheduler.planning.model.problem import Objective
from scheduler.planning.placement.arrays import NEVER, WAITING, Schedule, Table, new_steps
from scheduler.planning.placement.compiled_problem import WORK_WEIGHT, CompiledProblem
from scheduler.planning.placement.dispatch import EARLIEST_DEADLINE, DispatchRule
from scheduler.planning.risk.sampling import job_finishes
from scheduler.planning.search.construction import (
    BASELINES,
    Candidate,
    anchor,
    candidate_for,
    candidate_of,
    dispatched,
    rounded,
    vary,
)
from scheduler.planning.search.engine import Search, new_round, placed
from scheduler.planning.search.guide import ClusterGuide
from scheduler.planning.search.threads import LOOK_BACK, AnnealingRun, cores

_WORTH = 0.01
"""A better plan is published if, after paying for its moves, it saves this share of the cost."""
_SPREAD = 100
"""A forecast with more delayed operations than this no longer keeps the published order."""
_REPAIR_EFFORT = 20_000
_HEAT = 0.3
"""Of a search that starts from a good plan, in which moves have a price."""
_RULES = 24
_SHORT_ROUNDS = 0.01, 0.1
"""Their efforts, as shares of the long search's."""
_REDISPATCHED = 500
"""Up to so many operations, every repair also tries dispatching all but the next work anew."""
_REPAIR_RULES = DispatchRule(), DispatchRule(EARLIEST_DEADLINE)
_DAMAGE = 1.8
"""A repair that multiplies the lateness by more is searched on before it is published."""
_RESCUES, _RESCUE_SHARE, _RESCUE_HEAT = 5, 0.02, 1.0
"""Its rounds in a plan small enough to dispatch anew, and the effort of each as a share of the
long search's. Several hot, short rounds find a way out more often than one long round."""
_RETIMED_AT_ONCE = 16
"""Waiting operations that a repair moves in the clustering. Later repairs move the rest."""

Discount: TypeAlias = Callable[[], float]
"""Lowers the prices of moves, for a search that needs many at once. Returns the fee for that."""


class SearchSettings(NamedTuple):
    """How a plan is improved in the background. With one worker, a seed repeats exactly."""

    seed: int = 0
    workers: int = max(cores() - 1, 1)
    effort: float = 1e7
    """Of its long search, in placed steps. Ten million take about two seconds."""
    rule_effort: float = math.inf
    """Of its trials of dispatch rules together. Each places the whole plan."""
    early: bool = True
    """Whether a gain of the short rounds is proposed at once. The long search then starts over."""


class Reviser:
    """Repairs and improves the published plan, with a price on each move.

    It works on the compiled problem as that was last refreshed.
    """

    def __init__(
        self, model: CompiledProblem, planner: Planner, tolerance_s: int, search: SearchSettings
    ) -> None:
        self.model, self.planner, self.tolerance_s = model, planner, tolerance_s
        self._search, self._random = search, np.random.default_rng(search.seed % 2**64)
        self._guide: ClusterGuide | None = None
        self._fee = 0.0
        """For changing any resource's next work at all, while moves have a discount."""
        self.streak = 0
        """Improvements since the last repair. Each must save more, so that the plan settles."""
        self.is_first = False
        """Whether most of the plan was made in haste by a repair, and has not been searched yet."""

    def for_model(self, model: CompiledProblem) -> "Reviser":
        """Returns a new one with the same settings."""
        return Reviser(model, self.planner, self.tolerance_s, self._search)

    def cluster(self, times: Table) -> str:
        """Brings the clustering up to these times. Returns how, as `Proposal.clustering`."""
        if self._guide is None:
            self._guide = ClusterGuide(self.model, self._search.seed, times)
            return "restart"
        return self._guide.update(times, self.tolerance_s, _RETIMED_AT_ONCE)

    def follow(self) -> Schedule:
        """The published order and assignment. New work goes wherever it delays none of that."""
        steps = self._published_steps(self.model.shop.published["start"])
        self.model.hold(steps)
        return self.model.place_in_order(steps)

    def foresee(self, followed: Schedule) -> Schedule:
        """The forecast: `followed`, or the cheapest repair if that delays many operations."""
        model, published = self.model, self.model.shop.published
        ends = followed.slots["end"][: len(published)]
        delayed = (ends - published["end"] > self.tolerance_s) & (ends < NEVER)
        if np.count_nonzero(delayed & (model.shop.ops["state"] == WAITING)) <= _SPREAD:
            return followed
        steps = self._published_steps(published["start"])
        return model.finish(self._cheapest(absorptions(model, steps, self.tolerance_s)).steps)

    def repair(self, discount: Discount, *, afresh: bool, new_hours: bool = False) -> Schedule:
        """`afresh`: orders or resources have changed, so that a plan built anew may be better.

        `new_hours`: all work moves up into overtime, where otherwise time won stays as a buffer.
        """
        model = self.model
        steps = self._published_steps(model.shop.published["start"])
        self.streak = 0
        mostly_new = bool(2 * np.count_nonzero(steps["end"] == NEVER) > len(steps))
        self.is_first = afresh and (self.is_first or mostly_new)
        model.hold(None)
        if new_hours:
            is_new = np.isin(np.arange(len(model.shop.ops)), steps["op"][steps["end"] == NEVER])
            moved_up = model.steps_of(model.place_in_order(steps))
            steps = np.concatenate(
                [moved_up[~is_new[moved_up["op"]]], steps[is_new[steps["op"]]]], dtype=steps.dtype
            )
        afresh |= model.restore_pins()
        anchored = anchor(model)
        if self._guide:
            self._guide.advise()
        if self.planner in BASELINES:
            return model.finish(dispatched(model, anchored, BASELINES[self.planner]).steps)
        if self.planner is Planner.SPECTRAL:
            return model.finish(rounded(model, anchored).steps)
        candidates = [dispatched(model, anchored, DispatchRule(), WORK_WEIGHT)] if afresh else []
        if len(steps) <= _REDISPATCHED:
            candidates += [self._redispatched(anchored, rule) for rule in _REPAIR_RULES]
        model.hold(steps)
        if afresh and (steps["end"] == NEVER).any():
            candidates.append(self._with_new_work_by_due_date())
        best = self._cheapest([*absorptions(model, steps, self.tolerance_s), *candidates])
        model.hold(best.steps)
        best = self._searched(best, _REPAIR_EFFORT)
        if not self.is_first and self._is_damaging(best):
            discount()
            best = self._rescued(best.steps)
        return model.finish(without_idling(model, best, self._price).steps)

    def improvements(self, followed: Schedule, discount: Discount) -> Iterator[Table | None]:
        """Yields after every few milliseconds: steps that are worth publishing, or None.

        Short rounds look for gains that pay for each move. A better order often needs many moves
        at once, so the long search has the discount.
        """
        model, self._fee = self.model, 0.0
        best = published = candidate_of(model, followed)
        if count := len(best.steps):
            effort = min(self._search.effort, 1_000 * count**2)
            best = yield from self._tried_rules(best)
            for share in _SHORT_ROUNDS:
                model.hold(None)
                run = self._round(best.steps, self._search.workers, share * effort, _HEAT)
                yield from _slices(run)
                model.hold(None)
                best = self._cheapest([best, placed(model, run)])
            if self._search.early and not self.is_first and self._worth_it(best, published):
                yield best.steps
            found = yield from self._searched_long(best.steps, effort, discount)
            yield from (one.steps for one in (found, best) if self._worth_it(one, published))
        self.is_first = False

    def confirm(self, steps: Table, followed: Schedule) -> Schedule | None:
        """The final schedule, if steps that were found on older estimates are still worth it."""
        model = self.model
        published = candidate_of(model, followed)
        model.hold(steps)
        best = self._cheapest(absorptions(model, steps, self.tolerance_s))
        schedule = model.finish(without_idling(model, best, self._price).steps)
        if not self._worth_it(candidate_of(model, schedule), published):
            return None
        self.streak, self.is_first = self.streak + 1, False
        return schedule

    def _tried_rules(self, best: Candidate) -> Generator[None, None, Candidate]:
        """A random walk among dispatch rules, from each that gives a cheaper plan."""
        rule = DispatchRule()
        for _ in range(int(min(_RULES, self._search.rule_effort / len(best.steps)))):
            self.model.hold(None)
            varied = vary(rule, self._random, 0.6)
            other = self._redispatched(anchor(self.model), varied)
            if self._cheapest([best, other]) is other:
                best, rule = other, varied
            yield None
        return best

    def _searched_long(
        self, steps: Table, effort: float, discount: Discount
    ) -> Generator[None, None, Candidate]:
        """A repair between two slices restores the full prices, so each round asks anew."""
        model, self._fee = self.model, discount()
        model.hold(None)
        start, seed = candidate_for(model, steps), int(self._random.integers(2**63))
        workers = self._search.workers
        search = Search(model, start, seed=seed, workers=workers, effort=effort, heat=_HEAT)
        for run in search.rounds():
            yield from _slices(run)
            self._fee = discount()
            model.hold(None)
        return self._cheapest([start, search.best])

    def _rescued(self, steps: Table) -> Candidate:
        self.model.hold(None)
        best = candidate_for(self.model, steps)
        for _ in range(_RESCUES if len(steps) <= _REDISPATCHED else 1):
            if self._is_damaging(best):
                best = self._searched(best, _RESCUE_SHARE * self._search.effort, _RESCUE_HEAT)
        return best

    def _searched(self, start: Candidate, effort: float, heat: float = _HEAT) -> Candidate:
        search = self._round(start.steps, 1, min(effort, 200 * len(start.steps) ** 2 + 1), heat)
        search.run()
        return self._cheapest([start, placed(self.model, search)])

    def _is_damaging(self, plan: Candidate) -> bool:
        shop = self.model.shop
        ends = np.where(shop.published["end"] < NEVER, shop.published["end"], 0)
        late_s = np.maximum(job_finishes(self.model, ends) - shop.jobs["due"], 0)
        bearable = _DAMAGE * (shop.jobs["weight"] @ late_s) + shop.terms["unit_cost"][0]
        return self.model.objective is Objective.TARDINESS and plan.cost.objective > bearable

    def _cheapest(self, candidates: Iterable[Candidate]) -> Candidate:
        return min(candidates, key=lambda one: (one.cost.faults, self._price(one)))

    def _price(self, plan: Candidate) -> float:
        return price_of(self.model.shop, plan, self.tolerance_s)

    def _worth_it(self, new: Candidate, old: Candidate) -> bool:
        if new.cost.faults != old.cost.faults or new.cost.objective > old.cost.objective:
            return new.cost.faults < old.cost.faults
        terms = self.model.shop.terms[0]
        least = _WORTH * 2**self.streak * old.rank[1]
        if self.streak == 0:
            # However large the plant, undoing a day's lateness or so is worth it once.
            least = min(least, 24 * terms["unit_cost"])
        saved = old.rank[1] - self._price(new)
        saved -= self._fee if len(displaced_leads(self.model.shop, new.steps)) else 0
        return bool(saved > least + terms["flow_weight"] * self.tolerance_s)

    def _redispatched(self, anchored: Table, rule: DispatchRule) -> Candidate:
        """A plan dispatched anew, but for each resource's next work where that is ready."""
        model = self.model
        ops, published = model.shop.ops, model.shop.published
        is_ready = published["leads"] & (ops["earliest"] <= model.now) & (not self.is_first)
        is_ready[anchored["op"]] = False
        steps = self._published_steps(published["start"])
        first = np.concatenate([anchored, steps[is_ready[steps["op"]]]], dtype=steps.dtype)
        return dispatched(model, first, rule, WORK_WEIGHT)

    def _with_new_work_by_due_date(self) -> Candidate:
        shop = self.model.shop
        ops, starts = shop.ops, shop.published["start"]
        wanted = shop.jobs["due"][ops["job"]] - 2 * (ops["tail_s"] + ops["shortest_s"])
        keys = np.where(starts < NEVER, starts, np.maximum(ops["earliest"], wanted))
        return candidate_for(
            self.model, self._published_steps(keys), look_back=LOOK_BACK, work_weight=WORK_WEIGHT
        )

    def _published_steps(self, keys: Table) -> Table:
        """In the order of the keys. Work that is new, or follows new work, has no times."""
        model, published = self.model, self.model.shop.published
        turns = model.turns_of(keys, published["setup_start"], published["option"])
        steps = new_steps(model.in_order(turns))
        was = np.take(model.shop.published, steps["op"])
        is_placed = model.routed(model.shop.published["start"])[steps["op"]] < NEVER
        steps["option"], steps["operator"] = was["option"], was["operator"]
        steps["overdue"] = model.overdue(published)[steps["op"]]
        for field in ("start", "end", "setup_start"):
            steps[field] = np.where(is_placed, was[field], NEVER)
        return steps

    def _round(self, steps: Table, workers: int, effort: float, heat: float) -> AnnealingRun:
        seed = int(self._random.integers(2**63))
        return new_round(self.model, steps, seed=seed, workers=workers, effort=effort, heat=heat)


def _slices(run: AnnealingRun) -> Iterator[None]:
    while not run.over:
        run.run(until=0.0)
        yield None
