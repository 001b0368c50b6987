"""A running server that is driven from the command line, and cleared between tests."""

from datetime import UTC, datetime

from typer.testing import CliRunner

from scheduler.tables.site import read_site, site_request
from taktsight.commands import build_app
from taktsight_api.v1.job_service_pb2 import CancelJobRequest, ListJobsRequest
from taktsight_api.v1.site_service_pb2 import GetSiteRequest
from taktsight_api.v1.work_pb2 import Job
from tests.service.harness import Running

NOW = "2027-01-11 08:00"
START = int(datetime.fromisoformat(NOW).replace(tzinfo=UTC).timestamp())


def run(*arguments):
    """Runs the command line in this process, and returns what it prints."""
    given = list(map(str, arguments))
    done = CliRunner().invoke(build_app(given[0]), given, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


class Shop(Running):
    def __init__(self, folder):
        super().__init__(folder, START)
        self.folder = folder

    @property
    def today(self):
        return datetime.fromtimestamp(self.clock.now(), UTC).date()

    def run(self, *arguments):
        return run(*arguments, "--server", self.address)

    def describe(self, site_file):
        if request := site_request(
            self.client.site.GetSite(GetSiteRequest()), read_site(site_file)
        ):
            self.client.site.UpdateSite(request)

    def load(self, orders, site=None):
        if site:
            (self.folder / "site.toml").write_text(site)
            self.describe(self.folder / "site.toml")
        (self.folder / "orders.csv").write_text(orders)
        return self.run("import", self.folder / "orders.csv")

    def schedule(self):
        self.placements()
        return self.run("schedule", "--format", "csv")

    def clear(self):
        request = ListJobsRequest(states=[Job.STATE_OPEN, Job.STATE_HELD])
        for job in self.client.jobs.ListJobs(request).jobs:
            self.client.jobs.CancelJob(CancelJobRequest(name=job.name))
        self.describe(None)
