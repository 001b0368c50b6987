"""`taktsight job`: hold, resume, cancel, reopen or promise a job, and ask about its dates."""

import sys
from typing import Annotated

import typer

from taktsight.options import DEFAULT_SERVER, Format, OutputFormat, Server

app = typer.Typer(name="job", help="Change a job, or ask about its dates.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="JOB")]
WAIT_S = 600
"""A first start compiles the planner."""

Reason = Annotated[str, typer.Option(metavar="TEXT")]


@app.command()
def hold(job: JobId, reason: Reason = "", server: Server = DEFAULT_SERVER) -> None:
    """Leave a job's waiting work out of the plan. What runs goes on."""
    _change(server, "hold", job, "is on hold", "is on hold already", reason=reason)


@app.command()
def resume(job: JobId, server: Server = DEFAULT_SERVER) -> None:
    """Plan a held job again."""
    _change(server, "resume", job, "is planned again", "is not on hold")


@app.command()
def cancel(job: JobId, reason: Reason = "", server: Server = DEFAULT_SERVER) -> None:
    """Take a job out of the plan, running work included."""
    _change(server, "cancel", job, "is cancelled", "is cancelled already", reason=reason)


@app.command()
def reopen(job: JobId, server: Server = DEFAULT_SERVER) -> None:
    """Take back a job's cancellation, or the booking that finished it."""
    from scheduler.tables.texts import printable
    from taktsight_api.client import Client
    from taktsight_api.v1.job_service_pb2 import ReopenJobRequest

    with Client(server) as client:
        note = client.jobs.ReopenJob(ReopenJobRequest(name=f"jobs/{job}")).note
    print(printable(note or f"Job {job} is open again."))


@app.command()
def promise(
    job: JobId,
    date: Annotated[str, typer.Argument(metavar="DATE|none", help="A day alone means its end.")],
    server: Server = DEFAULT_SERVER,
) -> None:
    """Set or withdraw the date given to the customer. The planner defends it."""
    from scheduler.domain.facts import optional_stamp
    from scheduler.tables import dates
    from scheduler.tables.writing import write_table
    from taktsight.moments import site_time, site_zone
    from taktsight_api.client import Client
    from taktsight_api.v1.job_service_pb2 import UpdateJobRequest
    from taktsight_api.v1.plan_service_pb2 import ListChancesRequest
    from taktsight_api.v1.work_pb2 import Job

    with Client(server) as client:
        time = None if date.strip().lower() == "none" else site_time(client, date, end_of_day=True)
        request = UpdateJobRequest(job=Job(name=f"jobs/{job}", promise_time=optional_stamp(time)))
        request.update_mask.paths.append("promise_time")
        client.jobs.UpdateJob(request)
        entries = client.plans.ListChances(ListChancesRequest(jobs=[job]), timeout=WAIT_S).entries
        write_table(*dates.chances(entries, site_zone(client)), sys.stdout)


@app.command()
def chances(
    jobs: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...")] = None,
    at_risk: Annotated[bool, typer.Option("--at-risk", help="Only the jobs at risk.")] = False,
    form: OutputFormat = Format.TABLE,
    server: Server = DEFAULT_SERVER,
) -> None:
    """List open jobs with their 50% and 80% finish, and the chances of meeting their dates."""
    from scheduler.tables import dates
    from scheduler.tables.writing import write_table
    from taktsight.moments import site_zone
    from taktsight_api.client import Client, pages
    from taktsight_api.v1.plan_service_pb2 import ListChancesRequest

    with Client(server) as client:
        request = ListChancesRequest(jobs=jobs, at_risk_only=at_risk)
        listed = pages(client.plans.ListChances, request, WAIT_S)
        entries = (entry for page in listed for entry in page.entries)
        write_table(*dates.chances(entries, site_zone(client)), sys.stdout, form)


@app.command()
def remedies(
    job: JobId, form: OutputFormat = Format.TABLE, server: Server = DEFAULT_SERVER
) -> None:
    """Try what would make a job on time: overtime, another machine, lots, or going first."""
    from scheduler.tables import dates
    from scheduler.tables.listings import local_time
    from scheduler.tables.texts import printable
    from scheduler.tables.writing import write_table
    from taktsight.moments import site_zone
    from taktsight_api.client import Client
    from taktsight_api.v1.plan_service_pb2 import ListRemediesRequest

    with Client(server) as client:
        answer = client.plans.ListRemedies(ListRemediesRequest(name=f"jobs/{job}"), timeout=WAIT_S)
        zone = site_zone(client)
    if form is not Format.TABLE:
        write_table(*dates.remedies(answer.remedies, zone), sys.stdout, form)
        return
    finish, target = (local_time(answer, f"{name}_time", zone) for name in ("finish", "target"))
    print(printable(f"Job {job} is needed by {target}, and ends {finish or 'at no known time'}."))
    if answer.remedies:
        write_table(*dates.remedies(answer.remedies, zone), sys.stdout)
        print("To carry one out: taktsight confirm PREVIEW")
    for text in answer.tried:
        print(printable(f"Tried, and of no help: {text}"))


def _change(server: str, verb: str, job: str, changed: str, unchanged: str, **fields: str) -> None:
    from scheduler.tables.texts import printable
    from taktsight_api.client import Client
    from taktsight_api.v1.job_service_pb2 import BatchChangeJobsRequest, BatchChangeJobsResponse

    request = BatchChangeJobsRequest()
    request.changes.add(**{verb: {"name": f"jobs/{job}", **fields}})
    with Client(server) as client:
        [outcome] = client.jobs.BatchChangeJobs(request).outcomes
    if outcome == BatchChangeJobsResponse.OUTCOME_CHANGED:
        print(printable(f"Job {job} {changed}."))
    else:
        print(printable(f"Nothing has changed: job {job} {unchanged}."))
