"""Reads a request without letting it take much more memory than its size, or hold up alarms."""

import asyncio
from functools import cache

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from taktsight_api.errors import BadInput

SMALL_BYTES = 256 << 10
"""A request or piece of this size is parsed in a millisecond, into 40 MB at worst."""
GROWTH, ALLOWANCE = 32, 4 << 20
"""How much memory a request may need: so many times its size, and so many bytes more. Jobs with
the shortest names and nothing optional need 29 times; empty operations would need 140."""

_FIXED_BYTES = {1: 8, 5: 4}
_VARINT, _DELIMITED = 0, 2


async def parsed(data: bytes, descriptor: Descriptor) -> Message:
    try:
        if len(data) <= SMALL_BYTES:
            return GetMessageClass(descriptor).FromString(data)
        return await asyncio.to_thread(_in_pieces, data, descriptor)
    except (DecodeError, IndexError, KeyError, RecursionError):
        raise BadInput(f"the request cannot be read as a {descriptor.name}") from None


def _in_pieces(data: bytes, descriptor: Descriptor) -> Message:
    """Protobuf's wire format may be cut between any two fields. Other threads run in between."""
    cuts = [0]
    _measure(data, 0, len(data), descriptor, 0, cuts)
    message = GetMessageClass(descriptor)()
    for start, end in zip(cuts, [*cuts[1:], len(data)], strict=True):
        message.MergeFromString(data[start:end])
    return message


def _measure(
    data: bytes, at: int, end: int, descriptor: Descriptor, needed: int, cuts: list[int] | None
) -> int:
    """Walks the wire format of one message, and adds the memory of its parts to `needed`."""
    parts = _parts_of(descriptor)
    while at < end:
        if cuts and at - cuts[-1] > SMALL_BYTES:
            cuts.append(at)
        tag, at = (data[at], at + 1) if data[at] < 128 else _varint(data, at)
        if tag & 7 not in (_VARINT, _DELIMITED):
            at += _FIXED_BYTES[tag & 7]
            continue
        value, at = (data[at], at + 1) if data[at] < 128 else _varint(data, at)
        if tag & 7 == _DELIMITED:
            if part := parts.get(tag >> 3):
                inner, size, has_lists = part
                needed += size
                if needed > ALLOWANCE + GROWTH * at:
                    raise BadInput(f"the request is full of empty messages, such as {inner.name}")
                if has_lists:
                    needed = _measure(data, at, at + value, inner, needed, None)
            at += value
    return needed


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[at + index] & 127) << 7 * index
        if data[at + index] < 128:
            return value, at + index + 1
    raise DecodeError


@cache
def _parts_of(descriptor: Descriptor) -> dict[int, tuple[Descriptor, int, bool]]:
    """By field number: each inner message's type, its memory, and whether it can hold many more."""
    inner = {field.number: field.message_type for field in descriptor.fields if field.message_type}
    return {n: (kind, _memory_of(kind), _has_lists(kind)) for n, kind in inner.items()}


def _memory_of(descriptor: Descriptor) -> int:
    return 24 + sum(16 if field.type == field.TYPE_STRING else 8 for field in descriptor.fields)


def _has_lists(descriptor: Descriptor) -> bool:
    return any(
        field.message_type and (field.is_repeated or _has_lists(field.message_type))
        for field in descriptor.fields
    )
