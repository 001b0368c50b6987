"""An ERP's export each morning, through the command line and the API of a running scheduler."""

import pytest

from scheduler.tables.orders import import_request, parse_orders
from taktsight_api.errors import BadInput
from taktsight_api.v1 import job_service_pb2 as api
from taktsight_api.v1.plan_service_pb2 import QuoteJobRequest
from taktsight_api.v1.site_service_pb2 import GetSiteRequest, UpdateSiteRequest
from taktsight_api.v1.work_pb2 import Job, Progress
from tests.domain.plant import MINUTE, MONDAY
from tests.service.harness import Running

HEAD = "job,operation,resources,duration,quantity,done,status\n"


@pytest.fixture
def ask(running, taktsight, tmp_path):
    def run(orders, *options):
        (tmp_path / "orders.csv").write_text(orders)
        return taktsight("import", "orders.csv", *options, "--server", running.address)

    return run


def site_of(running):
    return running.client.site.GetSite(GetSiteRequest())


def send(running, rows, head=HEAD, **options):
    jobs = parse_orders((head + rows).encode(), "orders", site_of(running))
    return running.client.jobs.BatchChangeJobs(import_request(jobs, **options))


def job(running, name="A"):
    return running.client.jobs.GetJob(api.GetJobRequest(name=f"jobs/{name}"))


def times(running):
    def minutes(place, field):
        return (getattr(place, field).seconds - MONDAY) / 60 if place.HasField(field) else None

    fields = ("setup_time", "start_time", "end_time")
    return {(p.job, p.operation): [minutes(p, f) for f in fields] for p in running.placements()}


def test_the_site_keeps_routings_mapping_and_new_machines_for_later_orders(running, ask, tmp_path):
    (tmp_path / "routings.csv").write_text(
        "part,operation,resources,duration,setup\nchair,saw,saw,20,30\nchair,glue,bench,60,\n"
    )
    orders, head = "Pedido,part,quantity\nA,chair,3\n", running.head
    options = ("--routings", "routings.csv", "--column", "Pedido=job")
    refused = ask(orders, *options)
    assert refused.returncode == 2 and "row 3" in refused.stderr
    assert "--add-resources" in refused.stderr
    assert "1 resource added: bench" in ask(orders, *options, "--preview").stdout
    assert running.head == head
    assert ask(orders, *options, "--add-resources").returncode == 0
    assert times(running) == {("A", "saw"): [0, 30, 90], ("A", "glue"): [None, 90, 270]}

    later = ask("Pedido,part,quantity\nB,chair,1\n", "--sync")
    assert "1 created: B" in later.stdout and "and cancelled: A" in later.stdout
    assert job(running).state == Job.STATE_CANCELLED

    quote = running.client.plans.QuoteJob(QuoteJobRequest(job={"part": "chair", "quantity": 2}))
    assert [place.operation for place in quote.placements] == ["saw", "glue"]
    jobs = running.client.jobs
    jobs.CreateJob(api.CreateJobRequest(job_id="C", job={"part": "chair", "quantity": 0.5}))
    more = jobs.UpdateJob(api.UpdateJobRequest(job={"name": "jobs/C", "quantity": 2}))
    assert [step.options[0].duration.seconds for step in more.operations] == [2400, 7200]
    with pytest.raises(BadInput, match="the part 'stool' has no routing"):
        jobs.CreateJob(api.CreateJobRequest(job_id="D", job={"part": "stool", "quantity": 1}))


def test_a_setup_that_is_under_way_is_not_begun_again_and_survives_a_restart(tmp_path):
    head = "job,operation,resources,duration,setup\n"
    with Running(tmp_path) as running:
        send(running, "A,1,lathe,200,30", head)
        assert times(running) == {("A", "1"): [0, 30, 230]}
        running.wait(20 * MINUTE)
        send(running, "B,1,lathe,500,10", head)
        plan = times(running)
        assert plan == {("A", "1"): [0, 30, 230], ("B", "1"): [230, 240, 740]}
    with Running(tmp_path, MONDAY + 21 * MINUTE) as running:
        assert times(running) == plan


def test_the_next_export_says_what_it_changes_and_keeps_what_is_booked(running, ask):
    head = "job,operation,resources,duration,after\n"
    send(running, "A,1,saw,30,\nA,2,cell-1,60,1\nA,3,saw,5,\nB,1,saw,5,", head)
    running.client.jobs.ReportFinish(
        api.ReportFinishRequest(name="jobs/A", operation_id="1", resource="saw")
    )
    for options in ["--preview"], []:
        said = ask(head + "A,2,cell-1,90,1\nA,4,saw,5,\n", *options).stdout
        assert "job A: operation 2: duration 1 h -> 1 h 30 min" in said
        assert "operation 3 removed" in said and "operation 4 added" in said
        assert "1 missing from the file, and left open; --sync would cancel them: B" in said
    assert [(s.operation_id, s.progress.state) for s in job(running).operations] == [
        ("1", Progress.STATE_FINISHED),
        ("2", 0),
        ("4", 0),
    ]


@pytest.mark.parametrize("others", [0, 150], ids=["at once", "in parts"])
def test_a_file_moves_progress_on_and_never_back(running, others):
    def export(row):
        return send(running, row + "".join(f"\nX{n},1,cell-2,1,,,held" for n in range(others)))

    export("A,1,saw,200,100,40,")
    assert times(running)["A", "1"] == [None, 0, 120]
    booking = api.ReportProgressRequest(name="jobs/A", operation_id="1", good_quantity=70)
    running.client.jobs.ReportProgress(booking)
    assert not export("A,1,saw,200,100,50,open").differences
    assert job(running).operations[0].progress.good_quantity == 70
    [change] = export("A,1,saw,200,100,90,open").differences
    assert (change.field, change.before, change.after) == ("done", "70", "90")

    for status, state in ("held", Job.STATE_HELD), ("open", Job.STATE_OPEN):
        export(f"A,1,saw,200,100,90,{status}")
        assert job(running).state == state
    running.client.jobs.HoldJob(api.HoldJobRequest(name="jobs/A", reason="no steel"))
    export("A,1,saw,200,100,95,open")
    assert job(running).state == Job.STATE_HELD
    for status in "finished", "open":
        export(f"A,1,saw,200,100,95,{status}")
        assert job(running).state == Job.STATE_FINISHED
    assert ("A", "1") not in times(running)


@pytest.mark.parametrize("others", [0, 150], ids=["at once", "in parts"])
def test_a_job_that_one_export_lacked_comes_back_with_the_next(running, others):
    rest = "".join(f"X{n},1,cell-2,1,,,held\n" for n in range(others + 1))
    send(running, rest + "A,1,saw,200,100,40,")
    assert send(running, rest, sync=True).missing_jobs == ["A"]
    assert job(running).state == Job.STATE_CANCELLED
    changes = send(running, rest + "A,1,saw,200,100,50,", sync=True).differences
    assert [(change.field, change.after) for change in changes] == [
        ("status", "open"),
        ("done", "50"),
    ]
    assert times(running)["A", "1"] == [None, 0, 100]
    assert not running.server.writer.state.ended


def test_a_job_may_arrive_in_any_state(running):
    rows = "A,1,saw,9,,,started\nB,1,saw,9,,,held\nC,1,saw,9,,,finished\nD,1,saw,9,,,cancelled"
    assert send(running, rows).outcomes[3] == api.BatchChangeJobsResponse.OUTCOME_SKIPPED
    assert [job(running, name).state for name in "BC"] == [Job.STATE_HELD, Job.STATE_FINISHED]
    assert job(running).operations[0].progress.state == Progress.STATE_RUNNING
    send(running, "A,1,saw,9,,,cancelled")
    assert job(running).state == Job.STATE_CANCELLED
    running.client.jobs.ReopenJob(api.ReopenJobRequest(name="jobs/A"))
    send(running, "A,1,saw,9,,,cancelled")
    assert job(running).state == Job.STATE_OPEN
    with pytest.raises(BadInput, match="would close every job"):
        send(running, "", sync=True)


def test_without_a_site_a_later_file_adds_no_twin_of_a_machine(running):
    running.client.site.UpdateSite(UpdateSiteRequest(update_mask={"paths": ["*"]}))
    send(running, "A,1,CNC 1,5,,,")
    assert send(running, "B,1,cnc1,5,,,").spellings == {"cnc1": "CNC 1"}
    assert {place.resource for place in running.placements()} == {"CNC 1"}


def test_master_data_reaches_the_running_site(running, taktsight, tmp_path):
    (tmp_path / "machines.csv").write_text("machine,capacity\noven,3\n")
    done = taktsight("site", "import", "machines.csv", "--server", running.address)
    assert "1 resource added: oven" in done.stdout
    assert site_of(running).resources["oven"].capacity == 3
