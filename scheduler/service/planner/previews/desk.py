"""Answers the questions that have previews, and keeps those until they are confirmed."""

import secrets
import threading

from scheduler.domain.commands.scenarios import Approved
from scheduler.planning.model.plan import Plan
from scheduler.service.planner.previews import confirming, quotes, remedies, scenarios
from scheduler.service.planner.previews.trial import Basis, Preview
from taktsight_api.errors import NotFound
from taktsight_api.v1 import plan_service_pb2 as api

KEPT, KEPT_PLACEMENTS = 100, 1_000_000
"""The oldest previews are dropped beyond either."""


class PreviewDesk:
    """The latest previews, by their tokens. Threads may share it."""

    def __init__(self) -> None:
        self._kept: dict[str, Preview] = {}
        self._lock = threading.Lock()

    def evaluate(
        self, basis: Basis, request: api.EvaluateScenarioRequest, earlier: Plan | None
    ) -> api.Evaluation:
        evaluation, preview = scenarios.evaluate(basis, request, earlier)
        evaluation.preview = self._keep(preview)
        return evaluation

    def quote(self, basis: Basis, request: api.QuoteJobRequest) -> api.Quote:
        quote, preview = quotes.quote(basis, request)
        quote.preview = self._keep(preview) if preview else ""
        return quote

    def remedies(self, basis: Basis, job: str) -> api.ListRemediesResponse:
        response, previews = remedies.remedies(basis, job)
        for remedy, preview in zip(response.remedies, previews, strict=True):
            remedy.preview = self._keep(preview)
        return response

    def request_of(self, token: str) -> api.EvaluateScenarioRequest | api.QuoteJobRequest:
        return self._find(token).request

    def approve(self, basis: Basis, token: str) -> Approved | str:
        return confirming.approve(basis, self._find(token))

    def _find(self, token: str) -> Preview:
        if preview := self._kept.get(token):
            return preview
        raise NotFound("that preview is no longer kept; make a new one", "preview")

    def _keep(self, preview: Preview) -> str:
        token = secrets.token_hex(6)
        with self._lock:
            self._kept[token] = preview
            most = min(KEPT, max(KEPT_PLACEMENTS // max(len(preview.plan), 1), 8))
            for old in list(self._kept)[:-most]:
                del self._kept[old]
        return token
