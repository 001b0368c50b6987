"""Routings, progress, and tables headed as ERPs head them. All rows are made up."""

import io

import openpyxl
import pytest

from scheduler.domain.plans.problems import build_problem
from scheduler.domain.work.listings import listing_of
from scheduler.planning.model.problem import Finished, Running
from scheduler.tables.orders import order_note, parse_orders
from scheduler.tables.reading import Reading
from scheduler.tables.site import format_site, read_site
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site
from taktsight_api.v1.work_pb2 import Listing
from tests.tables.samples import HEAD, SHOP, durations_s, read

ROUTINGS = "part,operation,resources,duration,setup\nchair,saw,saw,20,\nchair,glue,bench,60,15\n"
CHAIRS = "job,part,quantity\nA,chair,3\n"


def routed(orders=CHAIRS, routings=ROUTINGS, site=None):
    return parse_orders(orders.encode(), "o", site or Site(), Reading(), (routings.encode(), "r"))


def minutes(job):
    options = (option for step in job.operations for option in step.options)
    return [(o.resource, o.setup.seconds / 60, o.duration.seconds / 60) for o in options]


def test_an_order_takes_its_steps_from_the_routing_which_the_site_then_has(tmp_path):
    orders = routed()
    assert minutes(orders[0]) == [("saw", 0, 60), ("bench", 15, 180)]
    (tmp_path / "site.toml").write_text(format_site(orders.site))
    [later] = read("Auftrag;Artikel;Menge\nB;Chair;0,5 kg\n", read_site(tmp_path / "site.toml"))
    assert minutes(later) == [("saw", 0, 10), ("bench", 15, 30)]
    assert (later.part, later.operations[0].exact_quantity) == ("chair", 0.5)


def workbook(*texts):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for text in texts:
        sheet = book.create_sheet()
        for line in text.splitlines():
            sheet.append(line.split(","))
    book.save(data)
    return data.getvalue()


def test_routings_may_be_a_second_sheet():
    assert read(workbook(ROUTINGS, CHAIRS)) == routed()


def test_a_frepple_workbook_has_its_routings_on_two_sheets():
    operations = (
        "name,type,item,location,duration,duration per unit,owner,priority\n"
        "make,routing,chair,plant,,,,1\nglue,time_per,,plant,900,3600,make,2\n"
        "saw,time_per,,plant,,0:20:00,make,1"
    )
    orders = "name,item,location,quantity,due\nA,chair,plant,3,2027-03-25"
    loads = "operation,resource,quantity\nsaw,saw,1\nglue,bench,1"
    assert minutes(read(workbook(orders, operations, loads))[0]) == minutes(routed()[0])
    with pytest.raises(BadInput, match="'chair' has no routing"):
        read(workbook(orders, operations, loads + "\nglue,clamp,1"))


@pytest.mark.parametrize(
    ("orders", "routings", "cause"),
    [
        (CHAIRS + "B,stool,1", ROUTINGS, "o, row 3, column part: the part 'stool' has no routing"),
        (CHAIRS + "B,chair,", ROUTINGS, "o, row 3, column quantity"),
        (CHAIRS + "A,chair,2", ROUTINGS, "o, row 3, column job: row 2 has this job too"),
        (CHAIRS, ROUTINGS + "chair,oil,tank,soon,", "r, row 4, column duration"),
        (CHAIRS, ROUTINGS + "chair,trim,S-aw,1,", "'S-aw' is also written 'saw'"),
        (CHAIRS, "part,op,machine,duration,due\nchair,1,m,1,", "routings can have no due"),
        ("job,part,quantity,done\nA,chair,3,30", ROUTINGS, "row 2, column done: 30 is more"),
        ("job,part,quantity,status\nA,chair,3,x", ROUTINGS, "row 2, column status: 'x' is no"),
    ],
)
def test_a_bad_order_or_routing_is_refused_with_its_row(orders, routings, cause):
    with pytest.raises(BadInput, match=cause):
        routed(orders, routings)


def planned(rows):
    jobs = read(f"{HEAD},quantity,setup,done,status\n{rows}")
    return {j.name: j for j in build_problem(Site(), jobs, 1000).jobs}


@pytest.mark.parametrize(("quantity", "done"), [(100, 40), (2.5, 1), (1.25, 0.5)])
def test_what_is_done_is_not_planned_again_nor_set_up_again(quantity, done):
    [step] = planned(f"A,1,m,200,{quantity},30,{done},")["A"].operations
    assert (step.durations_s, step.setups_s) == ({"m": 7200}, {})


def test_steps_that_overlap_each_keep_their_own_rest():
    steps = planned("A,1,m,100,100,,60,\nA,2,n,100,100,,40,")["A"].operations
    assert [(step.durations_s, step.progress) for step in steps] == [
        ({"m": 2400}, None),
        ({"n": 3600}, None),
    ]


def test_each_status_has_its_effect_on_the_plan():
    jobs = planned(
        "A,1,m,9,,,,CNF REL\nA,2,m,9,,,,In Arbeit\nA,3,n,9,,,,In Arbeit\nB,1,m,9,,,,started\n"
        "C,1,m,9,,,,On Hold\nD,1,m,9,,,,storniert\nD,2,m,9,,,,\n"
    )
    running = Running("m", 1000, 1000, 540)
    assert [step.progress for step in jobs["A"].operations] == [Finished(1000), running, None]
    assert jobs["B"].operations[0].progress is None  # Its machine is taken.
    assert jobs["C"].withheld and "D" not in jobs


EXPORTS = {
    "Odoo": "Reference,Product,Quantity To Produce,Deadline,State,Component Status,Source,"
    "Work Orders/Work Order,Work Orders/Work Center,Work Orders/Expected Duration,"
    "Work Orders/Real Duration,Work Orders/Status,Work Orders/Quantity Produced\n"
    "A,[7] Desk,10.0,2027-03-25,In Progress,Available,S1,Cut,saw,30.0,28,Finished,10\n"
    ",,,,,,,Drill,drill,90.0,0,Ready,0",
    "Odoo, work orders": "Arbeitsauftrag;Arbeitsplatz;Fertigungsauftrag;Produkt;Menge;"
    "Erwartete Dauer;Tatsächliche Dauer;Status;Frist\n"
    "Cut;saw;A;Tisch;10;30;28;Beendet;25.03.2027\nDrill;drill;A;Tisch;10;90;0;Bereit;25.03.2027",
    "ERPNext": "ID,Status,Item To Manufacture,BOM No,Qty To Manufacture,Planned Start Date,"
    "Expected Delivery Date,ID (Operations),Operation (Operations),Workstation (Operations),"
    "Operation Time (Operations),Completed Qty (Operations),Status (Operations),Item Code (Items)\n"
    "A,In Process,Desk,B-1,10,2027-03-01,2027-03-25,x1,Cut,saw,30,10,Completed,leg\n"
    ",,,,,,,x2,Drill,drill,90,0,Pending,top\n,,,,,,,,,,,,,screw",
    "Epicor": "JobHead_JobNum,JobHead_PartNum,JobHead_ReqDueDate,JobOper_AssemblySeq,"
    "JobOper_OprSeq,JobOper_OpCode,JobOper_DueDate,JobOpDtl_ResourceGrpID,JobOpDtl_ResourceID,"
    "JobOper_EstSetHours,JobOper_EstProdHours,JobOper_ActProdHours,JobOper_ProdStandard,"
    "JobOper_RunQty,JobOper_QtyCompleted,JobOper_OpComplete\n"
    "A,Desk,3/25/2027,0,10,CUT,3/20/2027,saw,,0,0.5,0.4,20,10.00,10,TRUE\n"
    "A,Desk,3/25/2027,0,20,DRL,3/22/2027,drill,,0,1.5,0,6.7,10.00,0,FALSE",
    "Business Central": "Status,Prod. Order No.,Operation No.,Type,No.,Description,Starting Date-"
    "Time,Setup Time,Run Time,Run Time Unit of Meas. Code,Wait Time,Move Time,Input Quantity,"
    "Routing Status,Due Date\n"
    "Released,A,10,Work Center,saw,Cut,3/1/2027,0,3,MINUTES,0,0,10,Finished,3/25/2027\n"
    "Released,A,20,Machine Center,drill,Drill,3/1/2027,0,0.15,HOURS,0,0,10,Planned,3/25/2027",
    "SAP": "Order,Material,Activity,Work center,Operation short text,Control key,"
    "Operation Quantity (MEINH),Confirmed yield (MEINH),Confirmed scrap (MEINH),"
    "Processing time (BEAZE),Unit,LatstFinishDateExectn,Basic finish date,System Status\n"
    "A,7,0010,saw,Cut,PP01,10,10,0,30,MIN,20.03.2027,25.03.2027,CNF  PRT  REL\n"
    "A,7,0020,drill,Drill,PP01,10,0,0,1.5,H,22.03.2027,25.03.2027,PRT  REL",
    "SAP, German": "Auftrag;Vorgang;Arbeitsplatz;Kurztext Vorgang;Vorgangsmenge;Gutmenge;Rüstzeit;"
    "Einheit;Bearbeitungszeit;Einheit;Früh. Start;Eckendtermin;Systemstatus\n"
    "A;0010;saw;Sägen;10;10;0;MIN;30;MIN;01.03.2027;25.03.2027;FREI RÜCK\n"
    "A;0020;drill;Bohren;10;0;0;MIN;1,5;STD;01.03.2027;25.03.2027;FREI",
}


@pytest.mark.parametrize("erp", EXPORTS)
def test_an_export_of_operations_needs_no_options(erp):
    [job] = orders = read(EXPORTS[erp])
    assert job.name == "jobs/A" and job.due_time.ToJsonString() == "2027-03-26T00:00:00Z"
    assert minutes(job) == [("saw", 0, 30), ("drill", 0, 90)]
    assert [(step.quantity, listing_of(job, step).status) for step in job.operations] == [
        (10, Listing.STATUS_FINISHED),
        (10, Listing.STATUS_OPEN),
    ]
    assert f"has the headings of {erp.partition(',')[0]}; not read: " in order_note(orders)


def test_epicors_sub_assemblies_become_jobs_that_their_parents_wait_for():
    top, frame, bracket = read(
        "JobNum,AssemblySeq,JobAsmbl_Parent,JobAsmbl_RelatedOperation,OprSeq,ResourceGrpID,"
        "EstProdHours,ReqDueDate\n"
        "A,0,0,0,10,saw,1,3/25/2027\nA,0,0,0,20,drill,1,3/25/2027\n"
        "A,1,0,20,10,saw,1,3/25/2027\nA,2,1,0,10,saw,1,3/25/2027"
    )
    assert [list(step.after_jobs) for step in top.operations] == [[], ["A asm 1"]]
    assert list(frame.operations[0].after_jobs) == ["A asm 2"]
    assert (bracket.name, bracket.HasField("due_time")) == ("jobs/A asm 2", False)


PLAIN = "part,operation,resources,duration\nDesk,1,saw,3\nDesk,2,drill,9"
PAIRS = {
    "Odoo": (
        "Reference,Scheduled Date,Product,Source,Quantity,State\nA,2027-03-01,Desk,,10,Confirmed",
        "Product,Reference,Quantity,BoM Lines/Component,Operations/Operation,"
        "Operations/Work Center,Operations/Manual Duration\n"
        "Desk,v1,2,leg,Cut,saw,6\n,,,top,Drill,drill,18\n,,,screw,,,",
    ),
    "ERPNext": (
        "ID,Item To Manufacture,Status,BOM No,Qty To Manufacture\nA,Desk,Not Started,B-1,10",
        "ID,Item,Quantity,Operation (Operations),Workstation (Operations),"
        "Operation Time (Operations)\nB-1,Desk,1,Cut,saw,3\n,,,Drill,drill,9",
    ),
    "Business Central": (
        "No.,Description,Source No.,Routing No.,Quantity,Starting Date-Time,Status\n"
        "A,Desk,1000,R1,10,2027-03-01,Released",
        "Routing No.,Operation No.,Type,No.,Description,Setup Time,Run Time,Lot Size\n"
        "R1,10,Work Center,saw,Cut,0,3,0\nR1,20,Work Center,drill,Drill,0,90,10",
    ),
    "SAP": (
        "Order,Material Number,Order Type,Order quantity (GMEIN),System Status\nA,Desk,PP01,10,REL",
        PLAIN,
    ),
    "frePPLe": (
        "name,item,location,customer,quantity,due,status,priority\n"
        "A,Desk,plant,Shop,10,2027-03-25 00:00:00,open,1",
        PLAIN,
    ),
}


@pytest.mark.parametrize("erp", PAIRS)
def test_an_export_of_orders_and_one_of_routings_need_no_options(erp):
    [job] = routed(*PAIRS[erp])
    assert (job.name, minutes(job)) == ("jobs/A", [("saw", 0, 30), ("drill", 0, 90)])


def test_business_centrals_wait_follows_its_operation():
    head = "Prod. Order No.,Operation No.,No.,Run Time,Wait Time,Input Quantity"
    [job] = read(f"{head}\nA,10,oven,1,20,1\nA,20,saw,1,0,1")
    assert [step.lag.seconds for step in job.operations] == [0, 1200]


def test_a_machine_that_is_written_almost_as_the_sites_is_that_machine():
    orders = read(f"{HEAD}\nA,1,Lathe 1|LATHE2|mill,5", SHOP, add_resources=True)
    assert list(durations_s(orders[0].operations[0])) == ["lathe-1", "lathe-2", "mill"]
    assert orders.new_resources == ["mill"] and "mill" not in SHOP.resources
    for site in Site(), SHOP:
        with pytest.raises(BadInput, match="'CNC1' is also written 'CNC 1'"):
            read(f"{HEAD}\nA,1,CNC 1,5\nA,2,CNC1,5", site, add_resources=True)
    assert len(read(f"{HEAD}\nA,1,M1-1|M11,5")[0].operations[0].options) == 2


def test_a_kept_mapping_serves_only_tables_with_the_same_headings():
    text = "job,operation,resources,Vorgabe\nA,1,m,2"
    site = read(text, columns={"Vorgabe": "duration (h)"}).site
    assert minutes(read(text, site)[0]) == [("m", 0, 120)]
    assert minutes(read(text, site, columns={"vorgabe": "duration"})[0]) == [("m", 0, 2)]
    for other, forget in (text.replace("job", "order"), False), (text, True):
        with pytest.raises(BadInput, match="unknown column 'Vorgabe'"):
            read(other, site, forget_mapping=forget)


def test_an_encoding_may_be_stated():
    [job] = read(f"{HEAD}\nGdańsk,1,m,5".encode("cp1250"), encoding="cp1250")
    assert job.name == "jobs/Gdańsk"
