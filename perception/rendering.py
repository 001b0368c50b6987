"""Pictures of what the pipeline sees, with faces blurred."""

import cv2
import numpy as np

from perception.behaviour.layout import Layout
from perception.people.drawing import draw_label, draw_people
from perception.pipeline import Pipeline
from perception.video.frame import Frame, Image

_ZONE, _EQUIPMENT = (240, 205, 120), (235, 170, 225)
_BANNERS = {"suspected": (0, 140, 235), "confirmed": (40, 40, 215)}
_NOTE = (60, 50, 44)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(frame: Frame, pipeline: Pipeline) -> Image:
    """The frame that the pipeline last took, with its people, zones, estimates and anomalies."""
    captions = pipeline.behaviour.captions()
    labels = {track: caption.label for track, caption in captions.items()}
    image = draw_people(frame.image, pipeline.people, labels, suspects=pipeline.tracker.suspects)
    layout = Layout(pipeline.briefing.camera)
    for things, colour in (
        (layout.zones(frame.size), _ZONE),
        (layout.equipment(frame.size), _EQUIPMENT),
    ):
        for thing in things:
            outline = thing.outline.round().astype(np.int32)
            cv2.polylines(image, [outline], True, colour, 1, cv2.LINE_AA)
            x, y = min(outline.tolist(), key=lambda corner: corner[0] - corner[1])
            draw_label(image, thing.name, (x, y), colour)
    y = 0
    for observation in pipeline.behaviour.open_anomalies():
        anomaly = observation.anomaly
        state = "confirmed" if anomaly.state == anomaly.STATE_CONFIRMED else "suspected"
        y = _banner(image, f"{state.upper()}: {anomaly.text}", y, _BANNERS[state])
    for station, caption in pipeline.stations.captions().items():
        y = _banner(image, f"{station}: {caption}", y, _NOTE)
    return image


def _banner(image: Image, text: str, top: int, colour: tuple[int, int, int]) -> int:
    """White text on a plate at the left edge. Returns the row below the plate."""
    scale = max(0.4, image.shape[1] / 1900)
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    margin = height // 2
    bottom = top + height + 2 * margin
    cv2.rectangle(image, (0, top), (width + 2 * margin, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (margin, bottom - margin), _FONT, scale, (255,) * 3, 1, cv2.LINE_AA)
    return bottom + 1
