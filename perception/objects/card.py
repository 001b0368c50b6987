"""An object model's metadata. It is stored in the model's file, and is read without torch."""

import json
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from taktsight_api.errors import BadInput, Failure

FORMAT = "taktsight-objects"
VERSION = 1
SMALLEST_SIDE_PX, LARGEST_SIDE_PX = 128, 2048


class ObjectClass(NamedTuple):
    """One class that the model finds, and the kind to which it belongs."""

    name: str
    """Such as "hammer"."""
    kind: str
    """Such as "tool"."""


@dataclass(frozen=True)
class Card:
    """The classes, picture size and threshold of one trained model."""

    classes: tuple[ObjectClass, ...]
    side_px: int
    """Pictures are scaled until their longer side is this long."""
    threshold: float = 0.5
    """The least score that counts as an object."""

    @property
    def words(self) -> set[str]:
        """All that a rule may ask this model for."""
        return {word for it in self.classes for word in it}

    def metadata(self) -> dict[str, str]:
        # One key, because safetensors writes several in no fixed order.
        return {FORMAT: json.dumps({"version": VERSION, **asdict(self)})}


def need_extra() -> None:
    if not all(map(find_spec, ("torch", "torchvision", "safetensors", "huggingface_hub"))):
        raise Failure("object models need the torch extra: pip install 'taktsight[torch]'")


def read_card(path: Path) -> Card:
    if not path.is_file():
        raise BadInput(f"{path}: no such object model on this machine")
    need_extra()
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            fields = json.loads((file.metadata() or {})[FORMAT])
        if fields["version"] > VERSION:
            raise BadInput(f"{path}: a later Taktsight made this object model; upgrade this one")
        classes = tuple(ObjectClass(str(name), str(kind)) for name, kind in fields["classes"])
        card = Card(classes, int(fields["side_px"]), float(fields["threshold"]))
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise not_a_model(path) from None
    if not (classes and SMALLEST_SIDE_PX <= card.side_px <= LARGEST_SIDE_PX):
        raise not_a_model(path)
    return card


def not_a_model(path: Path) -> BadInput:
    return BadInput(f"{path}: this is damaged, or is no model from `taktsight train objects`")
