"""What the vision benchmarks share."""

from typing import Any

from perception.people.tracker import PeopleTracker
from perception.pipeline import Pipeline
from taktsight_api.v1.observation_pb2 import Briefing
from taktsight_api.v1.site_pb2 import Site
from taktsight_common.rules import rules_for


def new_pipeline(**tracker_settings: Any) -> Pipeline:
    """As `analyze` has it when there is no site."""
    return Pipeline(Briefing(rules=rules_for(Site(), "")), PeopleTracker(**tracker_settings))
