"""Why a camera sends no frames. No message holds any part of its address."""

from taktsight_api.errors import Unavailable
from taktsight_api.v1.observation_pb2 import SightObservation


class CameraFault(Unavailable):
    """A camera that cannot be opened, with the state that the scheduler hears of it."""

    state = SightObservation.STATE_STALLED
    advice = "Check its address, and try it in a player such as ffplay."


class WrongPassword(CameraFault):
    """The camera has refused the login."""

    state = SightObservation.STATE_WRONG_PASSWORD
    advice = "Correct them before you try again: a camera locks the account after a few failures."

    def __init__(self) -> None:
        super().__init__("the camera refuses the user name or password")


class Untrusted(CameraFault):
    """The camera's certificate has failed verification. Nothing was sent to it."""

    state = SightObservation.STATE_UNTRUSTED
    advice = "If that is the camera's own, give the fingerprint or the certificate in --trust."
