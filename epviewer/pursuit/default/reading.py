"""From what the default recipe knows to a step's record: detections, the table, some scenes."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from scipy.special import expit

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import transform
from epviewer.geometry.frame import Frame
from epviewer.geometry.tops import Top
from epviewer.inference import state as drawn
from epviewer.inference.sightings.answering import TABLE_SEEN
from epviewer.inference.sightings.scoring import score_features
from epviewer.inference.things import chain
from epviewer.inference.things.posterior import Sample
from epviewer.inference.things.state import CATEGORY, LENGTH, ROUND, WIDTH
from epviewer.inference.things.views import WHOLE
from epviewer.priors.camera import camera_from
from epviewer.pursuit.default import certainty
from epviewer.pursuit.default.knowledge import Knowledge
from epviewer.scene.answers import Answers
from epviewer.scene.detections import Detections, Places
from epviewer.scene.labels import Category
from epviewer.scene.steps import SampledScene

LEAST_SCORE = 0.01
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False) + 0.1
_DIRECTIONS = np.array([np.cos(_TURNS), np.sin(_TURNS)])


def table_seen(answers: Answers) -> bool:
    """By the best answer of each coarse level, since a close look takes any surface for a table."""
    assert answers.sightings
    tables = answers.sightings.only(answers.sightings.categories == answers.categories.shape[1] - 1)
    levels = annocells.LEVELS[answers.cells]
    scores = np.bincount(tables.rows, tables.scores, len(levels))
    coarse = np.unique(levels[levels <= max(levels.min(initial=annocells.LEVEL_COUNT), 1)])
    best = [scores[levels == level].max() for level in coarse]
    return bool(best and np.mean(best) >= TABLE_SEEN)


def mean_outline(samples: Sequence[Sample]) -> Floats | None:
    """In every direction it reaches as far as the samples' tables do on average."""
    outlines = [sample.outline for sample in samples if len(sample.outline) >= 3]
    if not outlines:
        return None
    return polygons.hull(np.mean([o[(o @ _DIRECTIONS).argmax(axis=0)] for o in outlines], axis=0))


def detections_in(
    knowledge: Knowledge,
    scoring: Sequence[Sequence[float]],
    frame: Frame,
    places: Floats | None,
) -> Detections:
    """`places` are those of `Summary`, in one frame for all the samples. None with no table."""
    things, seen = knowledge.things, knowledge.seen
    weights = np.array(scoring)[things.categories]
    scores = expit((score_features(things, seen) * weights).sum(axis=1))
    scores = certainty.final_scores(scores, things, knowledge.vouched)

    fair = boxes.covered_share(things.boxes[:, None], seen.windows[None, :, :4]) >= WHOLE
    support = np.where(fair, 0, np.nan)
    thing, sighting = np.nonzero(
        things.claims >= 0.5 * things.claims.max(axis=1, keepdims=True, initial=0)
    )
    np.fmax.at(support, (thing, seen.rows[sighting]), seen.scores[sighting])

    located = None
    if places is not None:
        weights = things.real * things.on_table * np.isfinite(places[..., 0])
        on_table = weights.sum(axis=1) / things.real.sum(axis=1)
        weights /= np.where(on_table >= 0.5, weights.sum(axis=1), np.nan)[:, None]
        centres = np.einsum("ts,tsk->tk", weights, places := np.nan_to_num(places))
        squares = ((places - centres[:, None]) ** 2).sum(axis=-1)
        located = Places(on_table, centres, np.sqrt((weights * squares).sum(axis=1)))
    found = Detections(frame.to_pixels(things.boxes), things.categories, scores, located, support)
    return found.only(np.argsort(-scores, kind="stable")).above(LEAST_SCORE)


def as_the_camera_sees(
    places: Floats, samples: Sequence[Sample], outline: Floats, photo: Floats
) -> Floats:
    """From each sample's table frame to one that they share.

    The samples disagree on the parts of the table that are out of sight, and so on its centre. So
    the origin is the middle of the outline, with x to the camera's right and y away from it.
    """
    offsets = places - _table_points_near(boxes.centres(boxes.around(outline)), samples)
    yaws = np.array([camera_from(sample.pose[:LENGTH], photo).yaw for sample in samples])
    cos, sin = np.cos(yaws), np.sin(yaws)
    return np.asarray(np.einsum("tsk,kjs->tsj", offsets, np.array([[sin, cos], [-cos, sin]])))


def _table_points_near(point: Floats, samples: Sequence[Sample]) -> Floats:
    """For each sample, the place on its table that is seen nearest to a point of the photo.

    A ray that misses a sample's table may pass near its horizon, and meet its plane any distance
    away. A sample that has no table in the photo gets NaN.
    """
    tables = shapely.convex_hull([shapely.multipoints(sample.outline) for sample in samples])
    nearest = shapely.get_point(shapely.shortest_line(tables, shapely.Point(point)), 0)
    pixels = np.column_stack([shapely.get_x(nearest), shapely.get_y(nearest)])
    pairs = zip(samples, pixels, strict=True)
    return np.array([transform(sample.to_table, pixel) for sample, pixel in pairs])


def sampled_scenes(
    knowledge: Knowledge,
    categories: Sequence[Category],
    photo: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[SampledScene, ...]:
    """The real objects on the table, sighted or not."""
    samples, scenes = knowledge.posterior.samples, []
    unsighted = knowledge.unsighted.expected.sum(axis=1).reshape(len(samples), -1) * len(samples)
    for number in np.linspace(0, len(samples) - 1, count).astype(int):
        sample = samples[number]
        chances = sample.readings[:, chain.IS_REAL] * sample.readings[:, chain.ON_TABLE]
        columns = [CATEGORY, chain.X, chain.Y, chain.ANGLE, chain.LOG_SIZE]
        objects = np.vstack([sample.readings[:, columns], sample.drawn[:, : drawn.PARENT]])
        chances = np.append(chances, unsighted[number]) * np.isfinite(objects).all(axis=1)
        camera = camera_from(sample.pose[:LENGTH], photo)
        numbers, solids, depths = [], [], camera.matrix[2]
        for category, x, y, angle, log_size in objects[rng.random(len(chances)) < chances].tolist():
            solid = categories[int(category)].solid(x, y, angle, math.exp(log_size))
            if solid.is_before(depths):
                numbers.append(int(category))
                solids.append(solid.row)
        length, width, is_round = sample.pose[[LENGTH, WIDTH, ROUND]].tolist()
        top = Top(length, width, bool(is_round))
        rows = np.array(solids, np.float32).reshape(-1, 6)
        scenes.append(SampledScene(top, camera, np.array(numbers, np.int16), rows, 1 / count))
    return tuple(scenes)
