"""Partial updates by field mask, as Google's AIP-134 has them."""

from collections.abc import Sequence
from typing import TypeVar

from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from taktsight_api.errors import BadInput

M = TypeVar("M", bound=Message)


def copy_of(message: M) -> M:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def updated(old: M, new: M, paths: Sequence[str], writable: Sequence[str]) -> M:
    """`old` with the named fields of `new`. No paths: those set in `new`. "*": all."""
    given = {field.name for field, _ in new.ListFields()}
    if not paths:
        paths = [name for name in writable if name in given]
    elif list(paths) == ["*"]:
        paths = writable
    result = copy_of(old)
    for path in paths:
        if path not in writable:
            raise BadInput(f"{path!r} is none of {', '.join(writable)}", "update_mask")
        result.ClearField(path)
    FieldMask(paths=given.intersection(paths)).MergeMessage(new, result)
    return result
