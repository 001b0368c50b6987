import pytest

from scheduler.tables.orders import order_note
from taktsight_api.errors import BadInput
from tests.tables.samples import HEAD, SHOP, durations_s, read


def duration_s(heading, cell, **reading):
    (job,) = read(f"job,operation,resources,{heading},qty\nA,10,saw,{cell},50\n", **reading)
    return durations_s(job.operations[0])["saw"]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_unknown_headings_under_a_title_are_named_and_the_title_is_not(separator):
    rows = "Aufträge KW 1\nStand:|2.1.2027\n\nPedido|Fase|Puesto|Tiempo\n4711|10|Säge|30\n"
    with pytest.raises(BadInput, match="row 4: unknown column 'Fase'") as refusal:
        read(rows.replace("|", separator))
    assert refusal.value.details["headings"] == ["Pedido", "Fase", "Puesto", "Tiempo"]
    assert "KW" not in str(refusal.value)


@pytest.mark.parametrize(
    ("heading", "ours", "seconds"),
    [
        ("Stunden", "duration", 7200),
        ("Hours required", "duration", 7200),
        ("Dauer in Tagen", "duration", 172_800),
        ("Std time", "duration", 120),
        ("Std minutes", "duration", 120),
        ("Zeit je Stück", "duration", 6000),
        ("Stückzeit (s)", "duration", 100),
        ("te", "duration (h) per piece", 360_000),
        ("Stunden", "duration (min)", 120),
    ],
)
def test_a_mapped_heading_keeps_what_it_says_of_its_unit(heading, ours, seconds):
    assert duration_s(heading, "2", columns={heading: ours}) == seconds


@pytest.mark.parametrize(
    ("heading", "cell", "seconds"),
    [
        ("Run Time (hrs/pc)", "0.1", 18_000),
        ("time_per_piece", "2", 6000),
        ("Minutes each", "2", 6000),
        ("Duration per unit", "2.4s", 120),
    ],
)
def test_a_time_for_one_piece_is_multiplied_before_it_is_rounded(heading, cell, seconds):
    assert duration_s(heading, cell) == seconds


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("\nA,10,saw,2", "row 2, column min/pc: .* needs a quantity"),
        (",qty\nA,10,saw,2,", "row 2, column qty: .* needs a quantity"),
        (",qty\nA,10,saw,999,9000000000000000", "row 2, column min/pc: .*5 years"),
        (",gain per piece\nA,10,saw,2,3", "unknown column 'gain per piece'"),
    ],
)
def test_a_time_for_one_piece_that_gives_no_duration_is_refused(table, cause):
    with pytest.raises(BadInput, match=cause):
        read(f"job,operation,resources,min/pc{table}\n")


@pytest.mark.parametrize("cell", ["lathe-1, Lathe-2", "lathe-1/lathe-2", "lathe-1 or lathe-2"])
def test_the_sites_resources_may_be_listed_as_people_list_them(cell):
    (job,) = read(f'{HEAD}\nA,10,"{cell}",1\n', SHOP)
    assert durations_s(job.operations[0]) == {"lathe-1": 60, "lathe-2": 60}


def test_a_list_with_a_name_that_the_site_lacks_is_refused_whole():
    with pytest.raises(BadInput, match="no resource 'lathe-1/2'"):
        read(f"{HEAD}\nA,10,lathe-1/2,1\n", SHOP)


@pytest.mark.parametrize(
    ("rows", "is_noted"),
    [
        ("20,saw,1,\nA,10,oven,1,", True),
        ("9,saw,1,\nA,10,oven,1,", False),
        ("20,saw,1,10\nA,10,oven,1,-", False),
        ("weld,saw,1,\nA,cut,oven,1,", False),
    ],
)
def test_numbered_steps_that_the_rows_put_backwards_are_pointed_out(rows, is_noted):
    note = order_note(read(f"{HEAD},after\nA,{rows}\n"))
    assert ("job A runs operation 20 before 10" in note) == bool(note) == is_noted
