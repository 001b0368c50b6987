"""The cells that say what an operation takes beside its resource: `needs` and `attention`."""

import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import product
from math import prod
from typing import TypeAlias

from scheduler.domain import limits
from scheduler.domain.plant.site import resource_named
from scheduler.planning.model.problem import Need
from scheduler.tables.texts import plain
from scheduler.tables.values import parse_number
from taktsight_api.errors import BadInput
from taktsight_api.v1.site_pb2 import Site

Needs: TypeAlias = tuple[Need, ...]
RowMode: TypeAlias = tuple[str, Needs]
"""A main resource, and what is held beside it."""

COMBINATIONS = 1_000
"""That one cell may stand for."""
SETUP = "setup"
"""The attention of an operation that takes its operator for the setup alone."""

_BOTH = re.compile(r"[+&]| (?:and|und) ", re.IGNORECASE)
_EITHER = re.compile(r"\|| (?:or|oder) ", re.IGNORECASE)
_TIMES = r"(?: ?[*\xd7] ?| x ?)"
_AMOUNT_LAST = re.compile(rf"(?P<name>.+?){_TIMES}(?P<amount>[-\d.,]+)", re.IGNORECASE)
_AMOUNT_FIRST = re.compile(r"(?P<amount>\d+)(?: ?[*\xd7] ?| ?x )(?P<name>.+)", re.IGNORECASE)
_SETUP_WORDS = ("setup", "setuponly", "onlysetup", "rüsten", "nurrüsten")


def parse_needs(text: str, spelled: Callable[[str], str], known: Container[str]) -> list[Needs]:
    """Each combination that "a|b + crew*3" allows. A known name may hold any of these marks."""

    def need(part: str) -> Need:
        found = None if spelled(part) in known else _with_amount(part)
        name, amount = (found["name"], found["amount"]) if found else (part, "1")
        if not re.fullmatch(r"0*[1-9]\d{0,4}", amount):
            raise BadInput(f"{part[:100]!r} takes no whole amount from 1 to {limits.CAPACITY:,}")
        if (name := spelled(name)) not in known:
            _refuse_marks(text, name)
        return Need(name, int(amount))

    def parts(whole: str, mark: re.Pattern[str]) -> list[str]:
        if spelled(whole) in known:
            return [whole]
        bare = re.sub(r"^\(([^()]*)\)$", r"\1", whole)
        return [part.strip() for part in mark.split(bare)]

    if len(text) > 100 * limits.NAME_LENGTH:
        raise BadInput(f"{text[:100]!r}... is too long")
    terms = parts(" ".join(text.split()), _BOTH)
    if len(terms) > limits.NEEDS:
        raise BadInput(f"names more than the limit of {limits.NEEDS} needs at once")
    choices = [list(dict.fromkeys(map(need, parts(term, _EITHER)))) for term in terms]
    if prod(map(len, choices)) > COMBINATIONS:
        raise BadInput(
            f"{text[:100]!r} allows more than the limit of {COMBINATIONS:,} combinations; "
            "make things that are alike one resource with a capacity"
        )
    combinations: dict[frozenset[Need], Needs] = {}
    for combination in map(_summed, product(*choices)):
        combinations.setdefault(frozenset(combination), combination)
    return list(combinations.values())


def _with_amount(part: str) -> re.Match[str] | None:
    short = part[: 2 * limits.NAME_LENGTH]
    return _AMOUNT_LAST.fullmatch(short) or _AMOUNT_FIRST.fullmatch(short)


def _refuse_marks(text: str, name: str) -> None:
    if re.search(r"^\(|^[^(]*\)", name):
        cure = "for either of two combinations, repeat the row"
    elif re.search(r"[,;/*]|^$", name):
        cure = "write a+b for both, a|b for either, and crew*3 for three"
    else:
        return
    raise BadInput(f"{text[:100]!r} is no list of needs; {cure}")


def _summed(needs: Needs) -> Needs:
    amounts: Counter[str] = Counter()
    for resource, amount in needs:
        amounts[resource] += amount
    return tuple(map(Need, amounts, amounts.values()))


def count_of_names(resources: Sequence[str] | None, needs: Sequence[Needs] | None) -> int:
    return len(resources or ()) * sum(1 + len(one) for one in needs or [()])


def modes_of_row(
    resources: Sequence[str] | None, needs: Sequence[Needs] | None, site: Site
) -> list[RowMode]:
    """With "a|b + a|b", or "m1|m2" in both columns, the row means two different ones."""
    modes = list(product(resources or (), needs or [()]))
    if not needs:
        return modes
    # A need that is above its capacity in every combination stays, and is refused by name.
    by_amount = sorted((need for one in needs for need in one), reverse=True)
    most = {name: max(amount, resource_named(site, name).capacity) for name, amount in by_amount}
    possible = [
        (main, held)
        for main, held in modes
        if all(name != main and amount <= most[name] for name, amount in held)
    ]
    return possible or modes


def parse_attention(text: str, decimal_comma: bool | None) -> int | str:
    """A percentage from "50%", "0.5", "50" or "1/2", rounded down so that three thirds fit."""
    if (word := plain(text)) in _SETUP_WORDS:
        return SETUP
    if word in ("all", "full"):
        return 100
    if fraction := re.fullmatch(r"(\d{1,3}) ?/ ?([1-9]\d{0,2})", text):
        percent = 100 * int(fraction[1]) / int(fraction[2])
    elif text.endswith("%"):
        percent = parse_number(text[:-1].strip().replace(",", "."), False)
    elif re.match(r"[\d.,]", text):
        # A bare 2 is more likely two people than 2%.
        number = parse_number(text, decimal_comma)
        percent = 100 * number if number < 10 else number
    else:
        percent = 0
    if not 1 <= percent <= 100:
        raise BadInput(
            f"{text[:100]!r} is no share of one operator; write 1% to 100%, or setup, "
            "and several people as a need such as crew*2"
        )
    return int(percent + 1e-6)
