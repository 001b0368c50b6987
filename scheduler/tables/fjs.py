"""The job shop instances of the literature, in FJSPLIB's or the OR-Library's text."""

import re
import sys
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

from scheduler.calendars import LATEST_S
from scheduler.planning.model.problem import Job, Objective, Operation, Problem, Resource, modes_on
from scheduler.tables.texts import refusal
from taktsight_api.errors import BadInput
from taktsight_common.faults import MAX_FAULTS_SHOWN
from taktsight_common.sheets import MAX_ROWS, decode, line_count, read_bytes

MAX_BYTES = 16 * 2**20
MAX_MACHINES = 100_000
MAX_DURATION = 2**31 - 1

_HEADER = re.compile(r"(\d{1,9}) (\d{1,9})(?: \d+(?:[.,]\d*)?)?", re.ASCII)
_LINE_END = re.compile(r"\r{0,2}\n|\r")


def is_instance(path: Path) -> bool:
    """By its suffix or, as the OR-Library's files have none, by its first line of numbers."""
    if path.suffix.lower() in (".fjs", ".jsp", ".jss"):
        return True
    if path.suffix.lower() not in ("", ".txt") or not path.is_file():
        return False
    with path.open("rb") as file:
        top = file.read(2000).decode("latin-1").splitlines()
    first = next((line for line in top if line.strip()[:1].isdecimal() or "\t" in line), "")
    return bool(_HEADER.fullmatch(" ".join(first.split())))


def read_fjs(path: Path) -> Problem:
    """Jobs and operations are numbered from 1. Machines keep the file's numbers, from 0 or 1."""
    lines = _lines(path)
    if path.suffix.lower() != ".fjs":  # The OR-Library puts a name and a description on top.
        lines = list(dropwhile(lambda line: not line[1][0].isdecimal(), lines))
    if not lines:
        raise BadInput(f"{path}: is empty")
    first, line = lines.pop(0)
    if not (header := _HEADER.fullmatch(" ".join(line.split(maxsplit=3)))):
        raise BadInput(f"{path}, line {first}: must hold the numbers of jobs and of machines")
    job_count, machine_count = int(header[1]), int(header[2])
    if machine_count > MAX_MACHINES:
        raise BadInput(
            f"{path}, line {first}: has more than the limit of {MAX_MACHINES:,} machines"
        )
    if len(lines) != job_count:
        raise BadInput(f"{path}, line {first}: promises {job_count} jobs, and {len(lines)} follow")
    try:
        jobs = _jobs(path, lines, machine_count)
    except BadInput:
        if not _is_or_library(lines, machine_count):
            raise
        jobs = _jobs(path, [(number, _as_flexible(line)) for number, line in lines], machine_count)
    used = {name for job in jobs for step in job.operations for name in step.durations_s}
    if used >= {"0", str(machine_count)}:
        raise BadInput(f"{path}: names the machines 0 and {machine_count}, which is one too many")
    base = int("0" not in used)
    if sum(max(step.durations_s.values()) for j in jobs for step in j.operations) > LATEST_S:
        raise BadInput(f"{path}: its durations add up to more than {LATEST_S:,}, the limit")
    resources = tuple(Resource(str(base + at)) for at in range(machine_count))
    return Problem(0, tuple(jobs), resources, objective=Objective.MAKESPAN)


def _jobs(path: Path, lines: list[tuple[int, str]], machine_count: int) -> list[Job]:
    counts = (line.split(maxsplit=1)[0] for _, line in lines)
    if sum(int(count) for count in counts if _is_number(count)) > MAX_ROWS:
        raise BadInput(f"{path}: has more than the limit of {MAX_ROWS:,} operations")
    jobs, faults = [], []
    for index, (number, line) in enumerate(lines, 1):
        try:
            jobs.append(Job(str(index), tuple(_operations(line.split(), machine_count))))
        except BadInput as fault:
            faults.append(f"{path}, line {number}: {fault}")
            if len(faults) > MAX_FAULTS_SHOWN:
                break
    if faults:
        raise refusal(faults)
    return jobs


def _lines(path: Path) -> list[tuple[int, str]]:
    """Those that hold more than a comment, each with its number."""
    text = decode(read_bytes(path, MAX_BYTES), str(path))
    if line_count(text) > MAX_ROWS:
        raise BadInput(f"{path}: has more than the limit of {MAX_ROWS:,} lines")
    bare = (line.partition("#")[0].strip() for line in _LINE_END.split(text))
    return [(number, line) for number, line in enumerate(bare, 1) if line.strip("+ ")]


def _is_or_library(lines: list[tuple[int, str]], machine_count: int) -> bool:
    """Each line is then a pair of machine and duration for every machine, counted from 0 or 1."""
    wanted = [{str(base + at) for at in range(machine_count)} for base in (0, 1)]
    rows = (line.split(maxsplit=2 * machine_count) for _, line in lines)
    return all(len(row) == 2 * machine_count and set(row[::2]) in wanted for row in rows)


def _as_flexible(line: str) -> str:
    words = line.split()
    steps = (f"1 {machine} {time}" for machine, time in zip(words[::2], words[1::2], strict=True))
    return f"{len(words) // 2} {' '.join(steps)}"


def _is_number(word: str) -> bool:
    return word.isdecimal() and len(word) <= 10 and int(word) <= MAX_DURATION


def _operations(words: list[str], machine_count: int) -> Iterator[Operation]:
    for word in words:
        if not _is_number(word):
            raise BadInput(f"{word[:40]!r} is not a whole number from 0 to {MAX_DURATION:,}")
    numbers = map(int, words)
    count = next(numbers)
    for index in range(1, count + 1):
        options = next(numbers, 1)
        pairs = list(islice(numbers, 2 * options))
        if len(pairs) < 2 * options:
            raise BadInput(f"ends within operation {index} of {count}")
        if not options:
            raise BadInput(f"operation {index} has no machine")
        durations: dict[str, int] = {}
        for machine, duration in zip(pairs[::2], pairs[1::2], strict=True):
            if machine > machine_count:
                raise BadInput(f"operation {index} names machine {machine} of {machine_count}")
            # Some published instances list a machine twice. Nobody would choose the slower way.
            name = sys.intern(str(machine))
            durations[name] = min(duration, durations.get(name, duration))
        yield Operation(
            str(index), modes_on(durations), after=(str(index - 1),) if index > 1 else ()
        )
    if next(numbers, None) is not None:
        raise BadInput(f"goes on after its {count} operations")
