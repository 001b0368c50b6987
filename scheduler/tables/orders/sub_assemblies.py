"""Makes each sub-assembly of an Epicor job a job of its own, which its parent waits for."""

from collections import defaultdict
from dataclasses import replace

from scheduler.tables.orders.headings import Headings
from taktsight_common.sheets import Sheet

_TOP = ("", "0")


def as_linked_jobs(sheet: Sheet, headings: Headings) -> Sheet:
    """Assembly 2 of job A becomes the job "A asm 2", with no due date of its own.

    It goes into its `Parent` at its `RelatedOperation`. Where the export does not say, or no longer
    lists those, that is the top assembly and the first operation.
    """
    at = {meaning.name: index for index, meaning in headings.meanings().items()}
    if not (headings.erp and at.keys() >= {"job", "operation", "sub_assembly"}):
        return sheet
    job, operation, assembly = at["job"], at["operation"], at["sub_assembly"]
    if all(cells[assembly] in _TOP for _, cells in sheet.rows):
        return sheet
    keys = {headings.erp.key(heading): index for index, heading in enumerate(sheet.header)}

    def said(cells: list[str], key: str) -> str:
        return cells[keys[key]] if key in keys else ""

    steps: dict[str, dict[str, None]] = defaultdict(dict)
    links = {}
    for _, cells in sheet.rows:
        top = cells[job]
        if top and cells[assembly] not in _TOP:
            cells[job] = _name(top, cells[assembly])
            parent = _name(top, said(cells, "parent"))
            links[cells[job]] = top, parent, said(cells, "relatedoperation")
            if "due" in at:
                cells[at["due"]] = ""
        steps[cells[job]][cells[operation]] = None
    parts = defaultdict(list)
    for part, (top, parent, step) in links.items():
        parent = parent if parent in steps else top
        if listed := steps.get(parent):
            first = min(listed, key=lambda name: (len(name), name))
            parts[parent, step if step in listed else first].append(part)
    rows = [
        (number, [*cells, "|".join(parts.get((cells[job], cells[operation]), ()))])
        for number, cells in sheet.rows
    ]
    return replace(sheet, header=[*sheet.header, "after_job"], rows=rows)


def _name(job: str, assembly: str) -> str:
    return job if assembly in _TOP else f"{job} asm {assembly}"
