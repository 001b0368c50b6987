"""Shows a demo in a terminal: a line for each thing that happens, and the plan as it changes."""

from collections.abc import Iterable
from typing import Self

from google.protobuf.timestamp_pb2 import Timestamp
from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from scheduler.outputs.virtual_board import Panel
from taktsight.demo.rig import Moment
from taktsight.demo.summary import Finding, stopwatch
from taktsight_api.v1.events_pb2 import Event
from taktsight_api.v1.plan_pb2 import Placement
from taktsight_api.v1.plan_service_pb2 import Plan
from taktsight_api.v1.station_pb2 import STATION_STATE_RUNNING
from taktsight_api.v1.work_pb2 import Progress

CHART_WIDTH = 90
_STATES = {Progress.STATE_RUNNING: "running", Progress.STATE_FINISHED: "finished"}
_STYLES = {Progress.STATE_RUNNING: "green", Progress.STATE_FINISHED: "bright_black"}


class Terminal:
    """On a terminal the plan stays at the bottom. It is also printed when work changes place."""

    def __init__(self, console: Console, start_s: int, chart_s: float) -> None:
        self._console, self._start_s, self._chart_s = console, start_s, chart_s
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._places: dict[str, str] = {}
        self._drawn_t = -1.0
        self._panel = Panel()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, moment: Moment) -> None:
        t = moment.frame.t
        for event in moment.events:
            if line := self._line(event):
                self._say(t, *line)
        if moment.panel.buzzer and not self._panel.buzzer:
            self._say(t, "board", "Four lamps and the buzzer are on", "bold red")
        self._panel = moment.panel
        places = {place.job: place.resource for place in moment.plan.placements}
        if places != self._places:
            self._places = places
            self._console.print(self._table(moment.plan, t))
        if self._live.is_started and t - self._drawn_t >= 0.24:
            self._drawn_t = t
            self._live.update(Group(self._table(moment.plan, t), _status(moment)), refresh=True)

    def _say(self, t: float, source: str, text: str, style: str) -> None:
        line = Text.assemble((stopwatch(t), "dim"), (f"  {source:<6}  {text}", style))
        self._console.print(line)

    def _line(self, event: Event) -> tuple[str, str, str] | None:
        match event.type:
            case "OperationStarted":
                started = event.operation_started
                return "camera", f"{started.job} has started on {started.resource}", ""
            case "OperationFinished":
                return "camera", f"{event.operation_finished.job} is finished", ""
            case "PiecesCounted" if event.pieces_counted.assumed:
                count = event.pieces_counted
                return "camera", f"{count.job} has {count.pieces} pieces, if a cycle is one", "dim"
            case "StationChanged" if event.station_changed.state:
                changed = event.station_changed
                verb = "runs" if changed.state == STATION_STATE_RUNNING else "stands"
                return "camera", f"{changed.resource} {verb}", "dim"
            case "CompletionEstimated":
                estimate = event.completion_estimated
                return (
                    "camera",
                    f"{estimate.job} will end at {self._at(estimate.finish_time)}",
                    "dim",
                )
            case "ScheduleRevised":
                revision = event.schedule_revised.revision
                return "plan", f"Revision {revision.number}: {revision.summary}", "cyan"
            case "AlarmRaised":
                return "alarm", event.alarm_raised.alarm.text, "bold yellow"
            case "AlarmConfirmed":
                return "alarm", f"Confirmed ({event.alarm_confirmed.name})", "bold red"
        return None

    def _table(self, plan: Plan, t: float) -> Table:
        table = Table("job", "resource", "start", "end", "due", "", "", box=box.SIMPLE_HEAD)
        width = max(10, min(CHART_WIDTH, self._console.width - 58))
        for place in sorted(plan.placements, key=lambda p: (p.resource, p.start_time.seconds)):
            times = map(self._at, (place.start_time, place.end_time, place.due_time))
            state = Text("late", "red") if place.late else Text(_STATES.get(place.state, "waiting"))
            table.add_row(place.job, place.resource, *times, state, self._bar(place, t, width))
        return table

    def _bar(self, place: Placement, t: float, width: int) -> Text:
        start, end, now = (
            round(seconds * width / self._chart_s)
            for seconds in (self._seconds(place.start_time), self._seconds(place.end_time), t)
        )
        style = "red" if place.late else _STYLES.get(place.state, "blue")
        cells = ("│" if x == now else "█" if start <= x < end else " " for x in range(width))
        return Text("".join(cells), style, no_wrap=True)

    def _seconds(self, time: Timestamp) -> int:
        return time.seconds - self._start_s

    def _at(self, time: Timestamp) -> str:
        return stopwatch(self._seconds(time))


def _status(moment: Moment) -> Text:
    panel = moment.panel
    lamps = " ".join("●" if lit else "○" for lit in panel.leds)
    status = Text(f"  {stopwatch(moment.frame.t)}   board ")
    status.append(
        f"{lamps} {'BUZZER' if panel.buzzer else ''}", "red" if any(panel.leds) else "dim"
    )
    for track, caption in sorted(moment.pipeline.behaviour.captions().items()):
        status.append(f"\n  track {track}: {caption.text}", "dim")
    for station, text in moment.pipeline.stations.captions().items():
        status.append(f"\n  {station}: {text}", "dim")
    return status


def print_summary(console: Console, findings: Iterable[Finding]) -> None:
    console.print("\nSummary, from the event log:", style="bold")
    for happened, text in findings:
        verdict = ("yes", "green") if happened else ("NO ", "bold red")
        console.print(Text.assemble(verdict, "  ", text))
