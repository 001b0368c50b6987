"""One source of zone data decides, whatever the system holds."""

import os
from importlib.resources import files

import pytest

ORDERS = "job,operation,resources,duration,release\nJ,cut,saw,60,2027-01-12 08:00\n"


@pytest.mark.parametrize("zone", ["America/Vancouver", "posix/America/Vancouver", "localtime"])
def test_the_systems_older_rules_do_not_count(taktsight, tmp_path, zone):
    """Vancouver stays on UTC-7 from 2026. The system's file here still has it change."""
    (stale := tmp_path / "system/America/Vancouver").parent.mkdir(parents=True)
    stale.write_bytes((files("tzdata") / "zoneinfo/America/Los_Angeles").read_bytes())
    (tmp_path / "orders.csv").write_text(ORDERS)
    (tmp_path / "site.toml").write_text(f'timezone = "{zone}"')
    machine = os.environ | {"PYTHONTZPATH": str(tmp_path / "system"), "TZ": "America/Vancouver"}
    done = taktsight("solve", "orders.csv", "--site", "site.toml", "--out", "p.csv", env=machine)
    assert done.returncode == 0, done.stderr
    assert ",2027-01-12T08:00:00-07:00," in (tmp_path / "p.csv").read_text()
