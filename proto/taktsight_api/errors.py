"""Failures that a user can act on. Each has a gRPC status and an exit status, and no traceback."""

from typing import ClassVar


class Failure(Exception):
    """Something could not be done. The message names the cause and, where it can, the cure."""

    status: ClassVar[str] = "FAILED_PRECONDITION"
    exit_status: ClassVar[int] = 1

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field
        """The path of the request's field that is at fault, such as `job.operations[2].after`."""
        self.details: dict[str, list[str]] = {}
        """What a page of the console needs to offer the cure."""


class BadInput(Failure):
    """A file, argument or request is wrong whatever the state. One line for each fault."""

    status = "INVALID_ARGUMENT"
    exit_status = 2


class NotFound(Failure):
    """What the request names does not exist."""

    status = "NOT_FOUND"
    exit_status = 2


class AlreadyExists(Failure):
    """The name is taken."""

    status = "ALREADY_EXISTS"
    exit_status = 2


class Stale(Failure):
    """Somebody else changed it since the caller read it."""

    status = "ABORTED"


class Unavailable(Failure):
    """It may work if tried again later."""

    status = "UNAVAILABLE"


class EventsLost(Failure):
    """The log no longer holds events that the caller has seen."""

    status = "DATA_LOSS"


class Unauthenticated(Failure):
    """The token is missing or not known."""

    status = "UNAUTHENTICATED"


class Forbidden(Failure):
    """The token's role may not call the method."""

    status = "PERMISSION_DENIED"
