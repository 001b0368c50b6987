"""A drawn press, served over RTSP and watched by `taktsight watch`, as the console shows it."""

import re
from contextlib import ExitStack, closing

from playwright.sync_api import expect

from perception.models.store import fetch_all
from scheduler.service.clock import SystemClock
from tests.console.browsing import Tab
from tests.domain.plant import job, site, step
from tests.end_to_end.plant import Plant
from tests.progress.machine import film, strokes
from tests.service.harness import Running, eventually
from tests.vision.rtsp import RtspCamera


def test_a_cameras_count_and_range_reach_the_chart_and_the_station(browser, program, tmp_path):
    fetch_all()
    running = Running(
        tmp_path, site=site(resources={"press": {"camera": "hall"}}), http="127.0.0.1:0"
    )
    running.clock = SystemClock()
    with (
        ExitStack() as stack,
        running,
        Tab(browser, f"http://{running.server.http_address}") as tab,
    ):
        # A stroke takes 0.8 s where the standard says 0.3 s, so 80 min of work are planned as 30.
        running.put(job("J1", step("weld", "press", 30, quantity=6000, pieces_per_cycle=1)))
        running.start("J1", "press")
        camera = RtspCamera(program, tmp_path, stack)
        camera.switch_on(film(strokes((5, 4)), tmp_path / "press.mp4"))
        plant = stack.enter_context(closing(Plant(tmp_path)))
        watch = plant.start("watch", camera.url, "--camera", "hall", "--server", running.address)
        progress = running.server.writer.state.operations["J1", "weld"].progress
        eventually(lambda: running.events("CompletionEstimated") and progress.counted_quantity, 120)

        page = tab.open("plan")
        expect(page.locator("canvas")).to_contain_text(re.compile(r"press: Running, 0\.[78]"))
        assert watch.stop() == 0
        low, high = (
            page.evaluate("""import("./chart/layout.js").then((layout) => layout.loadChart())
            .then(({ bars: [{ start, range }] }) => range.map((end) => end - start))""")
        )
        assert 45 * 60 < low < high < 130 * 60
        page.get_by_label("Find a job").fill("J1")
        tab.shows("80% ends", "aside")
        tab.shows(f"{progress.counted_quantity} by the camera", "aside")
        tab.open("station?resource=press")
        tab.shows(f"Booked 0 of 6,000 By the camera {progress.counted_quantity} ", "main")
        tab.shows("likely", "main")
