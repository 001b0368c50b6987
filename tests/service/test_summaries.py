"""What a revision says of its cause and its effect."""

from scheduler.domain.plans import revisions
from scheduler.planning.model.plan import Move, MoveKind, Placement, Proposal
from taktsight_api.v1.job_service_pb2 import JobChange
from tests.domain.plant import HOUR, MONDAY, Plant, job, step, workshop
from tests.service.planned_plant import PlannedPlant


def test_a_cancellation_is_a_revision_even_if_nothing_moves():
    plant = PlannedPlant(workshop(), job("J1"), job("J2", step("cut", "saw")))
    plant.start("J1")
    known = len(plant.summaries)
    plant.change(JobChange(cancel={"name": "jobs/J1"}))
    plant.do([])
    assert plant.summaries[known:] == ["Job J1 is cancelled while it runs on cell-1; nothing moves"]


def test_the_work_that_moves_up_is_put_down_to_the_cancellation():
    plant = PlannedPlant(workshop(), job("J1", due=MONDAY + HOUR), job("J2"))
    plant.change(JobChange(cancel={"name": "jobs/J1"}))
    assert plant.summaries[-1] == "Job J1 is cancelled; 1 operation retimed"


def test_work_that_moves_by_seconds_is_not_counted():
    plant = Plant(workshop(), job("J1"), job("J2"))
    plant.plan({(name, "weld"): ("cell-1", MONDAY, MONDAY + HOUR) for name in ("J1", "J2")})

    def summary(**shifts):
        places = {n: Placement("cell-1", MONDAY + s, MONDAY + HOUR + s) for n, s in shifts.items()}
        moves = [Move((name, "weld"), MoveKind.RETIMED, place) for name, place in places.items()]
        return revisions.draft(plant.state, Proposal(moves, [], [], ""), []).revision.summary

    assert summary(J1=20, J2=HOUR).endswith("; 1 operation retimed")
    assert summary(J1=20).endswith("; times shift by seconds")
