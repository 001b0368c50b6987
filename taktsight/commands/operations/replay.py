"""`taktsight replay`: the past, from the log alone. It runs no solver and drives no output."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight.options import DEFAULT_DB, Db, Format, OutputFormat
from taktsight.progress import progress_bar
from taktsight_api.errors import BadInput

if TYPE_CHECKING:
    from scheduler.store.log import EventLog

app = typer.Typer()


@app.command()
def replay(
    db: Db = DEFAULT_DB,
    until: Annotated[
        str | None, typer.Option(metavar="POSITION|TIME", help="Stop here, by recorded time.")
    ] = None,
    revision: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop at this revision of the plan.")
    ] = None,
    form: OutputFormat = Format.TABLE,
    revisions: Annotated[
        bool, typer.Option("--revisions", help="List each revision with its causes.")
    ] = False,
    moves: Annotated[
        bool, typer.Option("--moves", help="List each move of each revision.")
    ] = False,
    jobs: Annotated[bool, typer.Option("--jobs", help="List the jobs, with their dates.")] = False,
    alarms: Annotated[bool, typer.Option("--alarms", help="List the open alarms.")] = False,
    finished: Annotated[
        bool, typer.Option("--finished", help="With the plan, finished operations too.")
    ] = False,
) -> None:
    """Print the plan, or something else, as it was at any point. Works while serving."""
    from scheduler.domain.plans.plan_messages import expected_row
    from scheduler.domain.plans.views import plan_rows
    from scheduler.domain.plant.site import zone_of
    from scheduler.service.api.plan_view import PlanView
    from scheduler.store.log import open_reader
    from scheduler.store.replay import load_state
    from scheduler.tables import listings
    from scheduler.tables.plans import write_plan
    from scheduler.tables.writing import write_table

    if revisions + moves + jobs + alarms > 1:
        raise BadInput("give only one of --revisions, --moves, --jobs and --alarms")
    if until is not None and revision is not None:
        raise BadInput("give only one of --until and --revision")
    with open_reader(db) as log, progress_bar("Replaying", None):
        position = None if until is None else _position(log, until)
        state = load_state(log, _position_of_revision(log, revision) if revision else position)
        zone, history = zone_of(state.site), log.read(0, state.position, ["ScheduleRevised"])
        if revisions:
            table = listings.revisions(history, zone)
        elif moves:
            table = listings.moves(history, zone)
        elif jobs:
            table = listings.jobs(state, zone)
        elif alarms:
            table = listings.alarms(state.alarms.values(), zone)
        else:
            table = None
    if table:
        write_table(*table, sys.stdout, form)
    else:
        messages = map(PlanView(state).message, plan_rows(state, finished))
        write_plan(map(expected_row, messages), sys.stdout, zone, form)


def _position(log: "EventLog", text: str) -> int:
    from scheduler.domain.plant.site import zone_of
    from scheduler.store.replay import load_state
    from taktsight.moments import parse_moment

    latest = load_state(log)
    position, recorded_us = parse_moment(text, zone_of(latest.site), latest.recorded_us / 1e6)
    if position is None:
        return log.position_at(recorded_us or 0)
    if position > log.head():
        raise BadInput(f"--until: the log ends at position {log.head()}")
    return position


def _position_of_revision(log: "EventLog", number: int) -> int:
    from scheduler.domain.plans.plan_messages import revision_message

    last = 0
    for record in log.read(0, None, ["ScheduleRevised"]):
        if (last := revision_message(record, show_moves=False).number) == number:
            return record.position
    raise BadInput(f"--revision: the log has no revision {number}; its last is {last}")
