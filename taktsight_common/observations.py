"""What cameras and the scheduler agree on about observations."""

from taktsight_api.v1.observation_pb2 import Observation


def is_alarming(observation: Observation) -> bool:
    """Whether it can change an alarm. Such an observation waits neither for a batch nor the log."""
    return observation.WhichOneof("detail") in ("anomaly", "sight")
