"""Chromium, kept off the network, on the console's pages."""

from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
DESKTOP, TABLET = {"width": 1400, "height": 820}, {"width": 800, "height": 1180}

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def open_browser(executable):
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=executable, args=quiet)) as browser,
    ):
        yield browser


class Tab:
    """On leaving, it checks that no script failed and that nothing came from elsewhere."""

    def __init__(self, browser, url, size=DESKTOP, **options):
        # A zone that is not the site's, whose times the pages must show all the same.
        self._context = browser.new_context(viewport=size, timezone_id="Asia/Tokyo", **options)
        self._context.set_default_timeout(PATIENCE_MS)
        self.url, self.page = url, self._context.new_page()
        self._faults = []
        self.page.on("pageerror", lambda error: self._faults.append(error.stack))
        self.page.on("dialog", lambda dialog: self._faults.append(dialog.message))
        self.page.on("request", lambda r: url in r.url or self._faults.append(r.url))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._context.close()
        assert self._faults == []

    def open(self, name):
        self.page.goto(f"{self.url}/#{name}")
        return self.page

    def press(self, label, within="body"):
        self.page.locator(within).last.get_by_role("button", name=label, exact=True).click()

    def shows(self, text, within="body"):
        expect(self.page.locator(within).last).to_contain_text(text, use_inner_text=True)

    def download(self, label):
        with self.page.expect_download() as download:
            self.press(label)
        return download.value.path()
