"""The domain and the planner's follower in one process, with a number for a clock."""

from scheduler.domain.plans import revisions
from scheduler.domain.plans.problems import problem_of
from scheduler.domain.state import State
from scheduler.planning.checks.validator import validate
from scheduler.service.planner.follower import Follower
from tests.domain.plant import MONDAY, Plant


class PlannedPlant(Plant):
    """Repairs the plan after every command, and checks each revision."""

    def __init__(self, *arguments):
        self.follower = Follower(State(), MONDAY)
        self.summaries = []
        super().__init__(*arguments)

    def do(self, facts):
        types = super().do(facts)
        self._feed()
        if self.follower.needs_repair and (draft := self.follower.repair()):
            self.summaries.append(draft.revision.summary)
            super().do(revisions.publish(self.state, draft))
            self._feed()
            if not self.follower.replica.aside:
                assert not validate(problem_of(self.state, int(self.now)), self.state.plan)
        return types

    def restart(self):
        self.follower = Follower(State(), int(self.now))
        self.do([])

    def place(self, job="J1", operation="weld"):
        return self.state.plan[job, operation]

    def _feed(self):
        self.follower.take(self.log[self.follower.state.position :], int(self.now))
