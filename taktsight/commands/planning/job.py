"""`taktsight job`: hold, resume, cancel or reopen a job."""

from typing import Annotated

import typer

from taktsight.options import DEFAULT_SERVER, Server

app = typer.Typer(name="job", help="Hold, resume, cancel or reopen a job.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="JOB")]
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
