"""`taktsight demo`: the whole loop, in a drawn workshop or on a clip of real work."""

import logging
import math
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from rich.console import Console

    from taktsight.demo.rig import Rig
    from taktsight.demo.shows import Show

CONSOLE_PORT = 8080
WATCHED_S = 45
"""At a terminal a shorter clip is repeated, so that there is time to look at the console."""

app = typer.Typer()


@app.command()
def demo(
    video: Annotated[
        Path | None,
        typer.Option(metavar="CLIP", help="Play this clip of repeated work, and not the story."),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Play as fast as possible, with no console, and exit.")
    ] = False,
    db: Annotated[
        str,
        typer.Option(metavar="URL", help="A new event log to keep. Default: a temporary one."),
    ] = "",
    keep: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new folder for the site, orders, log, and annotated video."
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="At a terminal, open the console.")] = True,
) -> None:
    """Play a story in a drawn workshop through the real models, scheduler and serial line.

    A worker slows down and the plan is repaired; another falls and the alarm sounds. With --video,
    the camera finds the cycle in your clip and counts it, and its estimates revise a plan.
    """
    from rich.console import Console

    from scheduler.store.log import open_reader
    from taktsight.demo.plant import write_orders
    from taktsight.demo.rig import Rig
    from taktsight.demo.shows import prepare_clip, prepare_story
    from taktsight.demo.terminal import print_summary
    from taktsight.logs import configure_logging

    configure_logging(logging.WARNING)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    attended = sys.stdout.isatty() and not once
    with ExitStack() as stack:
        folder = _new(keep) if keep else Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rig = Rig(folder, db or f"sqlite:///{folder.absolute() / 'taktsight.db'}")
        if video:
            show = prepare_clip(rig, video, WATCHED_S * attended, console.print)
        else:
            show = prepare_story(rig, console.print)
        console.print("Starting the scheduler (its first start compiles the planner)...")
        # Played fast, the demo is set in the past, so that its log holds no time to come.
        start_s = int(time.time()) - (math.ceil(show.length_s) if once else 0)
        write_orders(rig.orders, show.orders, start_s, show.recipe)
        stack.enter_context(rig.running(start_s, None if once else _console_address()))
        if not once:
            console.print(f"The console is on {rig.console_url}")
        if attended and browser:
            _open_browser(rig.console_url)
        _play(rig, show, console, live=not once, keep=keep is not None)
        with open_reader(rig.db) as log:
            findings = show.findings(log.read())
        print_summary(console, findings)
        if keep:
            console.print(f"\nThe files, with annotated.mp4, are in {keep}")
        if attended:
            console.print(f"\nThe console stays on {rig.console_url}  Ctrl-C ends the demo.")
            with suppress(KeyboardInterrupt):
                rig.linger()
    if not all(finding.happened for finding in findings):
        raise Failure("the demo did not go as it should")


def _play(rig: "Rig", show: "Show", console: "Console", live: bool, keep: bool) -> None:
    import cv2

    from perception.rendering import annotate
    from perception.video.writing import VideoFile
    from taktsight.demo.terminal import Terminal

    with (
        closing(rig.play(show.video, show.times)) as moments,
        Terminal(console, rig.start_s, show.chart_s) as terminal,
        VideoFile(rig.folder / "annotated.mp4", show.fps) as video,
    ):
        began_s = None
        for moment in moments:
            began_s = began_s or time.monotonic()
            if live or keep:
                picture = annotate(moment.frame, moment.pipeline)
            if keep:
                video.write(picture)
            if live:
                time.sleep(max(0, began_s + moment.frame.t - time.monotonic()))
                rig.picture = cv2.imencode(".jpg", picture)[1].tobytes()
            terminal.show(moment)


def _console_address() -> str:
    try:
        socket.create_server(("127.0.0.1", CONSOLE_PORT)).close()
    except OSError:
        return "127.0.0.1:0"
    return f"127.0.0.1:{CONSOLE_PORT}"


def _open_browser(url: str) -> None:
    import webbrowser

    # With no desktop, a text browser would take over the terminal that tells the story.
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        webbrowser.open(url)


def _new(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty; --keep needs a new folder")
    return folder
