"""A mannequin in front of a level or a high camera, as the tracker would report it."""

import numpy as np
from scipy.spatial.transform import Rotation

from perception.behaviour.monitor import BehaviourMonitor
from perception.behaviour.posture.skeleton import LANDMARKS_OF_JOINT
from perception.people.person import Person
from perception.training.poses.synthetic.mannequin import act
from perception.video.frame import Frame
from taktsight_api.v1.camera_pb2 import Area, Equipment, Point
from taktsight_api.v1.observation_pb2 import AnomalyObservation, Briefing
from taktsight_api.v1.site_pb2 import Site
from taktsight_common.rules import check_rules, rules_for

WIDTH, HEIGHT, FLOOR_PX, PX_PER_M = 1000, 500, 400, 120
IMAGE = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
NOON = 1_800_000_000

JOINT_OF_LANDMARK = np.zeros(33, int)
for joint, landmarks in enumerate(LANDMARKS_OF_JOINT):
    JOINT_OF_LANDMARK[landmarks] = joint
JOINT_OF_LANDMARK[17:23], JOINT_OF_LANDMARK[29:33] = [5, 6] * 3, [11, 12] * 2


def person_of(joints, track=1, x=500, turn_deg=70, down_deg=5):
    view = Rotation.from_euler("yx", [turn_deg, down_deg], degrees=True)
    metres = (view.apply(joints) * [1, -1, -1])[JOINT_OF_LANDMARK]
    pixels = metres * PX_PER_M + [x, FLOOR_PX, 0]
    landmarks = np.column_stack([pixels, np.ones(33)]).astype(np.float32)
    world = (metres - metres[23:25].mean(axis=0)).astype(np.float32)
    box = (*(pixels[:, :2].min(axis=0) - 8).tolist(), *(pixels[:, :2].max(axis=0) + 8).tolist())
    return Person(track, box, True, landmarks, world)


def acted(*poses, hold_s=3.0, change_s=0.8, seed=1, **view):
    """The people in each frame, at 30 frames a second."""
    joints, _ = act(poses, np.random.default_rng(seed), hold_s, change_s)
    return [[person_of(frame, **view)] for frame in joints]


def standing(seconds, track=1, x=500, reach=False):
    """At ease and facing the camera, or with the left hand out 0.7 m to the side, 1.4 m high."""
    left = np.array([[0.17, 1.4], [0.2, 1.14], [0.2, 0.9], [0.1, 0.9], [0.1, 0.49], [0.1, 0.08]])
    joints = np.zeros((13, 3))
    joints[0, 1], joints[1::2, :2], joints[2::2, :2] = 1.58, left, left * [-1, 1]
    if reach:
        joints[[3, 5], :2] = [[0.44, 1.4], [0.7, 1.4]]
    return [[person_of(joints, track, x, turn_deg=0, down_deg=0)]] * round(30 * seconds)


def nobody(seconds):
    return [[]] * round(30 * seconds)


def hidden(frames, seconds):
    """The last frame's tracks, held through an occlusion."""
    held = [Person(person.track, person.box, False, None, None) for person in frames[-1]]
    return [held] * round(30 * seconds)


def together(*casts):
    return [
        [person for people in frame for person in people] for frame in zip(*casts, strict=False)
    ]


def corners(left, top, right, bottom):
    spots = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return [Point(x=x / WIDTH, y=y / HEIGHT) for x, y in spots]


def area(*box):
    return Area(polygon=corners(*box))


def equipment(kind, *box):
    return Equipment(kind=kind, polygon=corners(*box))


def briefing_of(site=None, **more):
    site = site or Site()
    check_rules(site)
    return Briefing(camera=site.cameras.get("hall"), rules=rules_for(site, "hall"), **more)


class Stage:
    def __init__(self, site=None, *, fps=30, memory=None, **more):
        self.monitor = BehaviourMonitor(briefing_of(site, **more))
        if memory:
            self.monitor.remember_in(memory)
        self.frames, self.every, self.log = 0, 30 // fps, []

    def play(self, frames, **more):
        for people in frames:
            t = self.frames / 30
            if self.frames % self.every == 0:
                frame = Frame(IMAGE, self.frames + 1, t, NOON + t)
                self.log += [(t, seen) for seen in self.monitor.update(frame, people, **more)]
            self.frames += 1
        return self

    @property
    def anomalies(self):
        return [seen.anomaly for _, seen in self.log if seen.HasField("anomaly")]

    @property
    def times(self):
        return [t for t, seen in self.log if seen.HasField("anomaly")]

    @property
    def steps(self):
        name = AnomalyObservation.State.Name
        return [f"{it.label} {name(it.state)[6:].lower()}" for it in self.anomalies]

    def said(self, kind):
        return [seen.worker for _, seen in self.log if seen.worker.type == kind]
