"""From what the default recipe knows to a step's record: detections, the table, some scenes."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from scipy.special import expit

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import project_points
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.mrf import state as drawn
from epviewer.inference.objects import chain
from epviewer.inference.objects.posterior import ObjectSample
from epviewer.inference.objects.state import CATEGORY, POSE_IS_ROUND, POSE_LENGTH, POSE_WIDTH
from epviewer.inference.objects.visibility import MIN_WHOLE_SHARE
from epviewer.inference.sightings.answerer import TABLE_PRESENT_SCORE
from epviewer.inference.sightings.scoring import score_features
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.default import certain_answers
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.records.answers import Answers
from epviewer.records.detections import Detections, TablePositions
from epviewer.records.labels import Category
from epviewer.records.steps import SampledScene

MIN_DETECTION_SCORE = 0.01
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False) + 0.1
_DIRECTIONS = np.array([np.cos(_TURNS), np.sin(_TURNS)])


def is_table_sighted(answers: Answers) -> bool:
    """By the best answer of each coarse level, since a close look takes any surface for a table."""
    assert answers.sightings
    tables = answers.sightings.select(
        answers.sightings.categories == answers.categories.shape[1] - 1
    )
    levels = annocells.LEVELS[answers.cells]
    scores = np.bincount(tables.answer_rows, tables.scores, len(levels))
    coarse = np.unique(levels[levels <= max(levels.min(initial=annocells.LEVEL_COUNT), 1)])
    best = [scores[levels == level].max() for level in coarse]
    return bool(best and np.mean(best) >= TABLE_PRESENT_SCORE)


def mean_outline(samples: Sequence[ObjectSample]) -> Floats | None:
    """In every direction it reaches as far as the samples' tables do on average."""
    outlines = [sample.table_outline for sample in samples if len(sample.table_outline) >= 3]
    if not outlines:
        return None
    return polygons.convex_hull(
        np.mean([o[(o @ _DIRECTIONS).argmax(axis=0)] for o in outlines], axis=0)
    )


def extract_detections(
    knowledge: DefaultPosterior,
    scoring: Sequence[Sequence[float]],
    frame: Frame,
    places: Floats | None,
) -> Detections:
    """`places` are those of `Summary`, in one frame for all the samples. None with no table."""
    things = knowledge.objects
    seen = knowledge.observations
    weights = np.array(scoring)[things.categories]
    scores = expit((score_features(things, seen) * weights).sum(axis=1))
    scores = certain_answers.override_scores(scores, things, knowledge.certain_sightings)

    fair = (
        boxes.covered_share(things.boxes[:, None], seen.patch_regions[None, :, :4])
        >= MIN_WHOLE_SHARE
    )
    support = np.where(fair, 0, np.nan)
    thing, sighting = np.nonzero(
        things.sighting_shares >= 0.5 * things.sighting_shares.max(axis=1, keepdims=True, initial=0)
    )
    np.fmax.at(support, (thing, seen.answer_indices[sighting]), seen.scores[sighting])

    located = None
    if places is not None:
        weights = things.p_real * things.p_on_table * np.isfinite(places[..., 0])
        on_table = weights.sum(axis=1) / things.p_real.sum(axis=1)
        weights /= np.where(on_table >= 0.5, weights.sum(axis=1), np.nan)[:, None]
        centres = np.einsum("ts,tsk->tk", weights, places := np.nan_to_num(places))
        squares = ((places - centres[:, None]) ** 2).sum(axis=-1)
        located = TablePositions(on_table, centres, np.sqrt((weights * squares).sum(axis=1)))
    found = Detections(frame.to_pixels(things.boxes), things.categories, scores, located, support)
    return found.select(np.argsort(-scores, kind="stable")).above_threshold(MIN_DETECTION_SCORE)


def align_table_frames(
    places: Floats, samples: Sequence[ObjectSample], outline: Floats, photo: Floats
) -> Floats:
    """From each sample's table frame to one that they share.

    The samples disagree on the parts of the table that are out of sight, and so on its centre. So
    the origin is the middle of the outline, with x to the camera's right and y away from it.
    """
    offsets = places - _table_points_near(boxes.centres(boxes.bounding_box(outline)), samples)
    yaws = np.array(
        [camera_from_parameters(sample.pose[:POSE_LENGTH], photo).yaw for sample in samples]
    )
    cos, sin = np.cos(yaws), np.sin(yaws)
    return np.asarray(np.einsum("tsk,kjs->tsj", offsets, np.array([[sin, cos], [-cos, sin]])))


def _table_points_near(point: Floats, samples: Sequence[ObjectSample]) -> Floats:
    """For each sample, the place on its table that is seen nearest to a point of the photo.

    A ray that misses a sample's table may pass near its horizon, and meet its plane any distance
    away. A sample that has no table in the photo gets NaN.
    """
    tables = [shapely.MultiPoint(sample.table_outline).convex_hull for sample in samples]
    nearest = shapely.get_point(shapely.shortest_line(tables, shapely.Point(point)), 0)
    pixels = np.column_stack([shapely.get_x(nearest), shapely.get_y(nearest)])
    pairs = zip(samples, pixels, strict=True)
    return np.array([project_points(sample.inverse_homography, pixel) for sample, pixel in pairs])


def sample_scenes(
    knowledge: DefaultPosterior,
    categories: Sequence[Category],
    photo: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[SampledScene, ...]:
    """The real objects on the table, sighted or not."""
    samples = knowledge.chains.samples
    scenes = []
    unsighted = knowledge.unsighted.expected_counts.sum(axis=1).reshape(len(samples), -1) * len(
        samples
    )
    for number in np.linspace(0, len(samples) - 1, count).astype(int):
        sample = samples[number]
        chances = sample.estimates[:, chain.P_REAL] * sample.estimates[:, chain.P_ON_TABLE]
        columns = [CATEGORY, chain.X, chain.Y, chain.ANGLE, chain.LOG_SIZE]
        objects = np.vstack([sample.estimates[:, columns], sample.prior_objects[:, : drawn.PARENT]])
        chances = np.append(chances, unsighted[number]) * np.isfinite(objects).all(axis=1)
        camera = camera_from_parameters(sample.pose[:POSE_LENGTH], photo)
        numbers = []
        solids = []
        depths = camera.matrix[2]
        for category, x, y, angle, log_size in objects[rng.random(len(chances)) < chances].tolist():
            solid = categories[int(category)].make_solid(x, y, angle, math.exp(log_size))
            if solid.is_in_front(depths):
                numbers.append(int(category))
                solids.append(solid.as_row)
        length, width, is_round = sample.pose[[POSE_LENGTH, POSE_WIDTH, POSE_IS_ROUND]].tolist()
        top = TableShape(length, width, bool(is_round))
        rows = np.array(solids, np.float32).reshape(-1, 6)
        scenes.append(SampledScene(top, camera, np.array(numbers, np.int16), rows, 1 / count))
    return tuple(scenes)
