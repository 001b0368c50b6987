"""FJSPLIB text: the flexible job shop instances of the literature."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from scheduler.calendars import LATEST_S
from scheduler.planning.model.problem import Job, Objective, Operation, Problem, Resource
from scheduler.tables.texts import MAX_FAULTS_SHOWN, refusal
from taktsight_api.errors import BadInput
from taktsight_common.sheets import MAX_ROWS, decode, line_count, read_bytes

MAX_BYTES = 16 * 2**20
MAX_MACHINES = 100_000
MAX_DURATION = 2**31 - 1

_HEADER = re.compile(r"(\d{1,9}) (\d{1,9})(?: \d+(?:[.,]\d*)?)?", re.ASCII)
_LINE_END = re.compile(r"\r{0,2}\n|\r")


def read_fjs(path: Path) -> Problem:
    """Jobs, operations and resources are named by their numbers, from 1."""
    lines = _lines(path)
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
    counts = (line.split(maxsplit=1)[0] for _, line in lines)
    if sum(int(count) for count in counts if _is_number(count)) > MAX_ROWS:
        raise BadInput(f"{path}: has more than the limit of {MAX_ROWS:,} operations")
    machines = {number: str(number) for number in range(1, machine_count + 1)}
    jobs, faults = [], []
    if len(lines) != job_count:
        faults.append(f"{path}, line {first}: promises {job_count} jobs, and {len(lines)} follow")
    for index, (number, line) in enumerate(lines, 1):
        try:
            jobs.append(Job(str(index), tuple(_operations(line.split(), machines))))
        except BadInput as fault:
            faults.append(f"{path}, line {number}: {fault}")
            if len(faults) > MAX_FAULTS_SHOWN:
                break
    if faults:
        raise refusal(faults)
    if sum(max(step.durations_s.values()) for j in jobs for step in j.operations) > LATEST_S:
        raise BadInput(f"{path}: its durations add up to more than {LATEST_S:,}, the limit")
    resources = tuple(map(Resource, machines.values()))
    return Problem(0, tuple(jobs), resources, objective=Objective.MAKESPAN)


def _lines(path: Path) -> list[tuple[int, str]]:
    """Those that hold more than a comment, each with its number."""
    text = decode(read_bytes(path, MAX_BYTES), str(path))
    if line_count(text) > MAX_ROWS:
        raise BadInput(f"{path}: has more than the limit of {MAX_ROWS:,} lines")
    bare = (line.partition("#")[0].strip() for line in _LINE_END.split(text))
    return [(number, line) for number, line in enumerate(bare, 1) if line]


def _is_number(word: str) -> bool:
    return word.isdecimal() and len(word) <= 10 and int(word) <= MAX_DURATION


def _operations(words: list[str], machines: dict[int, str]) -> Iterator[Operation]:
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
            if machine not in machines:
                raise BadInput(
                    f"operation {index} names machine {machine}; "
                    f"machines count from 1 to {len(machines)}"
                )
            # Some published instances list a machine twice. Nobody would choose the slower way.
            name = machines[machine]
            durations[name] = min(duration, durations.get(name, duration))
        yield Operation(str(index), durations, after=(str(index - 1),) if index > 1 else ())
    if next(numbers, None) is not None:
        raise BadInput(f"goes on after its {count} operations")
