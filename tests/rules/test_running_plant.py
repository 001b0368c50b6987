"""What bookings, later imports and changes of the site do to the published plan."""

import pytest

from taktsight_api.errors import BadInput, Failure
from tests.domain.plant import DAY, HOUR, MINUTE
from tests.service.harness import eventually


@pytest.fixture
def minutes(shop):
    """Starts a day at 08:00, and gives each operation's start and end in minutes from then."""
    shop.wait((8 * HOUR - shop.clock.now()) % DAY)
    origin = shop.clock.now()

    def of(job):
        places = {key[1]: place for key, place in shop.plan().items() if key[0] == job}
        return {
            name: place.note
            if place.start is None
            else ((place.start - origin) / MINUTE, (place.end - origin) / MINUTE)
            for name, place in places.items()
        }

    return of


def test_a_start_during_the_setup_keeps_the_rest_of_the_setup(shop, minutes):
    shop.load("job,operation,resources,duration,setup\nS,turn,lathe-s,200,30\nS,pack,bench,10,")
    shop.wait(10 * MINUTE)
    shop.run("book", "S", "turn", "start")
    assert minutes("S") == {"turn": (10, 230), "pack": (230, 240)}


def test_a_machine_keeps_its_family_over_booked_work_that_has_none(shop, minutes):
    site = '[resources.lathe-f]\nsetups = [{ from = "*", to = "brass", minutes = 20 }]'
    rows = "F,1,lathe-f,1,steel\nF,2,lathe-f,1,\nF,3,lathe-f,60,brass"
    shop.load(f"job,operation,resources,duration,family\n{rows}", site)
    for step in "12":
        shop.run("book", "F", step, "start")
        shop.wait(MINUTE)
        shop.run("book", "F", step, "finish")
    assert minutes("F") == {"3": (22, 82)}


def test_overtime_that_is_added_reaches_the_published_plan(shop, minutes):
    site = 'calendars.day.shifts = ["08:00-16:00"]\nresources.mill.calendar = "day"\n'
    shop.load("job,operation,resources,duration\nO,1,mill,8h\nO,2,mill,2h", site)
    assert minutes("O")["2"] == (1440, 1560)
    (shop.folder / "overtime.csv").write_text(f"overtime,start,end\n{shop.today},16:00,20:00")
    shop.run("site", "import", shop.folder / "overtime.csv")
    eventually(lambda: minutes("O")["2"] == (480, 600), seconds=20)


@pytest.mark.parametrize("counted", [False, True])
def test_a_third_step_waits_for_the_first_where_reports_overlap(shop, minutes, counted):
    job = f"V{counted:d}"
    rows = (f"{job},{step},m{step},{time},100" for step, time in enumerate((240, 30, 10), 1))
    shop.load("\n".join(("job,operation,resources,duration,quantity", *rows)))
    shop.run("book", job, "1", "start")
    shop.wait(24 * MINUTE)
    if counted:
        shop.run("book", job, "1", "progress", "--done", 10)
    shop.run("book", job, "2", "start")
    plan = minutes(job)
    assert plan["1"] == (0, 240) and plan["3"][0] >= 240


def test_running_work_is_handed_over_and_waits_for_an_operator_who_is_away(shop, minutes):
    site = """
    calendars = { early.shifts = ["06:00-14:00"], late.shifts = ["14:00-22:00"] }
    operators.early = { skills = ["milling"], calendar = "early" }
    operators.late = { skills = ["milling"], calendar = "late" }
    """
    shop.load("job,operation,resources,duration,skill\nH,mill,mill,10h,milling", site)
    shop.run("book", "H", "mill", "start")
    assert minutes("H") == {"mill": (0, 600)}
    shop.run("downtime", "add", "late", "--from", f"{shop.today} 14:00", "--for", "2h")
    assert minutes("H") == {"mill": (0, 720)}
    assert shop.plan()["H", "mill"].handovers == ((shop.clock.now() + 8 * HOUR, "late"),)
    shop.wait(11 * HOUR)
    assert "with 1 h left" in shop.run("book", "H", "mill", "pause")


def test_running_work_holds_its_needs_at_its_machines_speed(shop, minutes):
    site = "resources = { slow.speed = 0.8, fast = {}, jig = {} }"
    shop.load("job,operation,resources,duration,needs\nN1,1,slow,60,jig\nN2,1,fast,10,jig", site)
    shop.run("book", "N1", "1", "start")
    assert minutes("N1") | {"2": minutes("N2")["1"]} == {"1": (0, 75), "2": (75, 85)}


def test_a_start_may_take_another_need_than_the_plan_had_and_has_that_ways_time(shop, minutes):
    shop.load("job,operation,resources,duration,needs\nM,1,mill,60,vice\nM,1,mill,90,clamps")
    shop.run("book", "M", "1", "start", "--needs", "clamps")
    assert minutes("M") == {"1": (0, 90)}
    assert list(shop.plan(resources=["clamps"])) == [("M", "1")]
    assert not shop.plan(resources=["vice"])


def test_a_longest_wait_that_facts_have_broken_is_noted(shop, minutes):
    shop.load("job,operation,resources,duration,max_lag\nC,1,washer,60,\nC,2,booth,60,2h")
    shop.run("book", "C", "1", "finish")
    shop.run("downtime", "add", "booth", "--from", f"{shop.today} 08:00", "--for", "3h")
    assert minutes("C") == {"2": (180, 240)} and "2 h" in shop.plan()["C", "2"].note


def test_a_changed_speed_holds_for_what_is_left(shop, minutes):
    shop.load("job,operation,resources,duration\nD,1,mill,60\nD,2,mill,60", "[resources.mill]")
    shop.run("book", "D", "1", "start")
    shop.wait(30 * MINUTE)
    assert "1 unchanged" in shop.load(
        (shop.folder / "orders.csv").read_text(), "resources.mill.speed = 0.5"
    )
    assert minutes("D") == {"1": (0, 90), "2": (90, 210)}


def test_a_batch_ends_together_and_nothing_joins_it(shop, minutes):
    head = "job,operation,resources,duration,family\n"
    site = "resources.oven = { capacity = 3, batch = true }"
    shop.load(f"{head}B1,1,oven,2h,hot\nB2,1,oven,4h,hot", site)
    for job in ("B1", "B2"):
        shop.run("book", job, "1", "start")
    shop.load(f"{head}B3,1,oven,1h,hot")
    assert [minutes(job)["1"] for job in ("B1", "B2", "B3")] == [(0, 240), (0, 240), (240, 300)]


def test_lots_are_booked_one_by_one_or_as_their_step(shop, minutes):
    orders = "job,operation,resources,duration,quantity,lots\nL,1,l1|l2,200,100,2\nL,2,l3,10,100,"
    shop.load(orders)
    assert "1#" in shop.run("book", "L", "1", "start", "--resource", "l1")
    shop.run("book", "L", "1", "start")
    shop.wait(20 * MINUTE)
    shop.run("book", "L", "1#1", "progress", "--done", 10)
    assert "1 unchanged" in shop.load(orders)
    assert minutes("L") == {"1#1": (0, 100), "1#2": (0, 100), "2": (100, 110)}
    shop.run("book", "L", "1", "finish", "--done", 90)
    assert minutes("L") == {"2": (20, 29)}


def test_a_parent_follows_its_part_across_imports_and_the_archive(shop, minutes):
    head = "job,operation,resources,duration,after_job\n"
    shop.load(f"{head}W,1,stand,180,")
    shop.load(f"{head}P,1,bench,60,W")
    assert minutes("P") == {"1": (180, 240)}
    with pytest.raises(BadInput, match="circle: W -> P -> W"):
        shop.load(f"{head}W,1,stand,180,P")
    with pytest.raises(BadInput, match=r"row 2.*waits for job X, which does not exist"):
        shop.load(f"{head}Q,1,bench,60,X")
    shop.run("job", "hold", "W", "--reason", "no spokes")
    assert minutes("P") == {"1": "waits for job W, which is on hold: no spokes"}
    shop.run("job", "cancel", "W")
    shop.wait(DAY + MINUTE)
    eventually(lambda: "W" not in shop.server.writer.state.jobs)
    with pytest.raises(Failure, match="1 of Q: waits for job W, which is cancelled"):
        shop.load(f"{head}Q,1,bench,60,W")
    assert minutes("P") == minutes("Q") == {"1": "waits for job W, which is cancelled"}
    shop.run("job", "reopen", "W")
    shop.run("book", "W", "1", "finish")
    assert min(minutes("P")["1"], minutes("Q")["1"]) == (1441, 1501)
