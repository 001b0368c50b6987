"""Chromium, kept off the network, on the console's pages."""

import io
from contextlib import closing, contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from scheduler.service.transport.authority import Authority
from scheduler.service.transport.credentials import Credentials, Role

PATIENCE_MS = 120_000
DESKTOP, TABLET = {"width": 1400, "height": 820}, {"width": 800, "height": 1180}
PHONE = {"width": 375, "height": 667}
HURRY = """{
    const wait = setTimeout;
    globalThis.setTimeout = (run, ms, ...rest) =>
        wait(run, ms >= 500 && ms <= 1000 ? ms / 6 : ms, ...rest);
}"""
"""Shortens the polls' pause and the guards against double taps. `page.clock` restores them."""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def open_browser(executable):
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--no-proxy-server",
        "--host-resolver-rules=MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=executable, args=quiet)) as browser,
    ):
        yield browser


def create_credentials(folder):
    """Returns a token for each role."""
    Authority(folder).certify(["localhost", "127.0.0.1"])
    return {
        role: Credentials(folder).add(role, role, ["saw"] * (role == "operator")) for role in Role
    }


class Tab:
    """On leaving, it checks that no script failed and that nothing came from elsewhere."""

    def __init__(self, browser, url, size=DESKTOP, **options):
        # A zone that is not the site's, whose times the pages must show all the same.
        self._context = browser.new_context(viewport=size, timezone_id="Asia/Tokyo", **options)
        self._context.set_default_timeout(PATIENCE_MS)
        self._context.add_init_script(HURRY)
        self.url, self.page = url, self._context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.page.on("console", lambda message: print(message.text, message.location["url"]))
        self.page.on("request", lambda r: url in r.url or self.faults.append(r.url))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._context.close()
        assert not self.faults, self.faults

    def open(self, name):
        self.page.goto(f"{self.url}/#{name}")
        return self.page

    def press(self, label, within="body"):
        self.page.locator(within).last.get_by_role("button", name=label, exact=True).click()

    def shows(self, text, within="body"):
        expect(self.page.locator(within).last).to_contain_text(text, use_inner_text=True)

    def fill(self, fields):
        for label, text in fields.items():
            self.page.get_by_label(label, exact=True).fill(text)

    def upload(self, text):
        file = {"name": "orders.csv", "mimeType": "text/csv", "buffer": text.encode("cp1252")}
        self.page.get_by_label("A CSV or xlsx file").set_input_files(file)

    def double_tap(self, label, within, between):
        """Two taps on one spot, the second once `between` shows in the page."""
        button = self.page.locator(within).first.get_by_role("button", name=label, exact=True)
        expect(button).to_be_enabled()
        box = button.bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        # With the timers stopped, a slow machine cannot stretch the time between the taps.
        self.page.clock.pause_at(self.page.evaluate("Date.now() / 1000") + 5)
        self.page.mouse.click(*spot)
        self.shows(between)
        self.page.mouse.click(*spot)
        self.page.clock.resume()

    def check_access(self):
        """axe-core finds nothing serious."""
        found = Axe().run(self.page).response["violations"]
        assert [v for v in found if v["impact"] in ("serious", "critical")] == []

    def printed(self):
        """The text of each page on paper."""
        return [page.extract_text() for page in PdfReader(io.BytesIO(self.page.pdf())).pages]

    def download(self, label):
        with self.page.expect_download() as download:
            self.press(label)
        return download.value.path()
