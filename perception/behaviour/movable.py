"""An object that the object model has found: all that behaviour knows of it."""

from dataclasses import dataclass

from perception.people.person import Box


@dataclass(frozen=True, slots=True)
class MovableObject:
    """One tool, product or other object in the picture."""

    kind: str
    """As rules and sentences name it, such as "tool" or "product"."""
    box: Box
    name: str = ""
    """The model's own, narrower word, such as "hammer". A rule may name either."""
