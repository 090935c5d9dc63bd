"""From the default recipe's posterior to a step's record: detections, the table, some scenes."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from scipy.special import expit

from epviewer.geometry import annocells, boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, project_points
from epviewer.geometry.frame import Frame
from epviewer.inference.kernels import state as object_row
from epviewer.inference.objects import chain
from epviewer.inference.objects.posterior import ObjectSample
from epviewer.inference.objects.state import CATEGORY, POSE_LENGTH, Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.objects.visibility import MIN_WHOLE_SHARE
from epviewer.inference.sightings.answerer import TABLE_PRESENT_SCORE
from epviewer.inference.sightings.scoring import score_features
from epviewer.priors.camera import camera_from_parameters
from epviewer.pursuit.default import certain_answers
from epviewer.pursuit.default.posterior import DefaultPosterior, sample_table_shape
from epviewer.records.answers import Answers
from epviewer.records.detections import Detections, TablePositions
from epviewer.records.labels import Category
from epviewer.records.steps import SampledScene

MIN_DETECTION_SCORE = 0.01
MIN_ON_TABLE_PROBABILITY = 0.5  # below this a detection is given no position on the table
MIN_RELATIVE_SHARE = 0.5  # of an object's most usual sighting's, for another to support it
LAST_COARSE_LEVEL = 1
SOLID_COLUMNS = 6  # of `Solid.as_row`
# The directions in which `mean_outline` measures each outline, shape (2, directions).
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False) + 0.1
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


def is_table_sighted(answers: Answers) -> bool:
    """Whether the answers show a table.

    It goes by the best answer of each coarse level, since a close patch takes any surface for one.
    """
    assert answers.sightings
    table_category = answers.categories.shape[1] - 1
    tables = answers.sightings.select(answers.sightings.categories == table_category)
    levels = annocells.LEVELS[answers.cells]
    table_scores = np.bincount(tables.answer_rows, tables.scores, len(levels))
    coarsest_asked = levels.min(initial=annocells.LEVEL_COUNT)
    coarse_levels = np.unique(levels[levels <= max(coarsest_asked, LAST_COARSE_LEVEL)])
    best_scores = [table_scores[levels == level].max() for level in coarse_levels]
    return bool(best_scores and np.mean(best_scores) >= TABLE_PRESENT_SCORE)


def has_outline(sample: ObjectSample) -> bool:
    """Whether some of the sample's table is in the photo."""
    return len(sample.table_outline) >= 3


def mean_outline(samples: Sequence[ObjectSample]) -> Floats | None:
    """The polygon that reaches as far in every direction as the samples' tables do on average.

    It is in the unit square. None if no sample has a table in the photo.
    """
    outlines = [sample.table_outline for sample in samples if has_outline(sample)]
    if not outlines:
        return None
    farthest_points = [outline[(outline @ _DIRECTIONS).argmax(axis=0)] for outline in outlines]
    return polygons.convex_hull(np.mean(farthest_points, axis=0))


def extract_detections(
    posterior: DefaultPosterior,
    score_weights: Sequence[Sequence[float]],
    frame: Frame,
    positions: Floats | None,
) -> Detections:
    """A detection for each sighted object that scores well enough, the best first.

    `positions` has shape (objects, samples, 2), in metres, in one table frame for all the samples.
    It is None where there is no table.
    """
    objects = posterior.objects
    weights = np.array(score_weights)[objects.categories]
    scores = expit((score_features(objects, posterior.observations) * weights).sum(axis=1))
    scores = certain_answers.override_scores(scores, objects, posterior.certain_sightings)
    detections = Detections(
        boxes=frame.to_pixels(objects.boxes),
        categories=objects.categories,
        scores=scores,
        table_positions=None if positions is None else _table_positions(objects, positions),
        support=_support(objects, posterior.observations),
    )
    best_first = np.argsort(-scores, kind="stable")
    return detections.select(best_first).above_threshold(MIN_DETECTION_SCORE)


def _support(objects: ObjectSummary, observations: Observations) -> Floats:
    """The score of each object's sighting in each answer, shape (objects, answers).

    With no sighting it is 0 if the patch contained the object, and NaN if not.
    """
    covered = boxes.covered_share(objects.boxes[:, None], observations.patch_regions[None, :, :4])
    support = np.where(covered >= MIN_WHOLE_SHARE, 0, np.nan)
    shares = objects.sighting_shares
    largest_shares = shares.max(axis=1, keepdims=True, initial=0)
    object_rows, sightings = np.nonzero(shares >= MIN_RELATIVE_SHARE * largest_shares)
    answer_rows = observations.answer_indices[sightings]
    np.fmax.at(support, (object_rows, answer_rows), observations.scores[sightings])
    return support


def _table_positions(objects: ObjectSummary, positions: Floats) -> TablePositions:
    """Each object's mean position and spread, over the samples in which it is on the table."""
    weights = objects.p_real * objects.p_on_table * np.isfinite(positions[..., 0])
    p_on_table = weights.sum(axis=1) / objects.p_real.sum(axis=1)
    totals = np.where(p_on_table >= MIN_ON_TABLE_PROBABILITY, weights.sum(axis=1), np.nan)
    weights /= totals[:, None]
    positions = np.nan_to_num(positions)
    centres = np.einsum("os,osk->ok", weights, positions)  # o: an object, s: a sample, k: x or y
    squared_distances = ((positions - centres[:, None]) ** 2).sum(axis=-1)
    return TablePositions(
        on_table_probability=p_on_table,
        positions=centres,
        spreads=np.sqrt((weights * squared_distances).sum(axis=1)),
    )


def align_table_frames(
    positions: Floats, samples: Sequence[ObjectSample], outline: Floats, photo_box: Floats
) -> Floats:
    """Move positions (objects, samples, 2) from each sample's table frame to one that they share.

    The samples disagree on the parts of the table that are out of sight, and so on its centre. So
    the origin is the middle of the outline, with x to the camera's right and y away from it.
    """
    middle = boxes.centres(boxes.bounding_box(outline))
    offsets = positions - _table_points_near(middle, samples)
    yaws = np.array([_camera_of(sample, photo_box).yaw for sample in samples])
    cos, sin = np.cos(yaws), np.sin(yaws)
    rotations = np.array([[sin, cos], [-cos, sin]])
    return np.asarray(np.einsum("osk,kjs->osj", offsets, rotations))


def _table_points_near(point: Floats, samples: Sequence[ObjectSample]) -> Floats:
    """For each sample, the position on its table that is seen nearest to a point of the photo.

    A ray that misses a sample's table may pass near its horizon, and meet its plane any distance
    away. A sample that has no table in the photo gets NaN.
    """
    tables = [shapely.MultiPoint(sample.table_outline).convex_hull for sample in samples]
    nearest = shapely.get_point(shapely.shortest_line(tables, shapely.Point(point)), 0)
    photo_points = np.column_stack([shapely.get_x(nearest), shapely.get_y(nearest)])
    return np.array(
        [
            project_points(sample.inverse_homography, photo_point)
            for sample, photo_point in zip(samples, photo_points, strict=True)
        ]
    )


def sample_scenes(
    posterior: DefaultPosterior,
    categories: Sequence[Category],
    photo_box: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[SampledScene, ...]:
    """`count` scenes of the real objects on the table, sighted or not, from across the samples."""
    samples = posterior.chains.samples
    # The expected counts are shared among all the samples, and a scene uses the draws of one.
    unsighted_counts = posterior.unsighted.expected_counts.sum(axis=1)
    p_unsighted = unsighted_counts.reshape(len(samples), -1) * len(samples)
    scenes = []
    for index in np.linspace(0, len(samples) - 1, count).astype(int):
        sample = samples[index]
        objects = _draw_real_objects(sample, p_unsighted[index], rng)
        scenes.append(_build_scene(sample, objects, categories, photo_box, weight=1 / count))
    return tuple(scenes)


def _draw_real_objects(
    sample: ObjectSample, p_unsighted: Floats, rng: np.random.Generator
) -> Floats:
    """Draw which objects are real and on the table. A row is category, x, y, angle and log size."""
    sighted = sample.estimates[:, [CATEGORY, chain.X, chain.Y, chain.ANGLE, chain.LOG_SIZE]]
    unsighted = sample.prior_objects[:, : object_row.PARENT]
    objects = np.vstack([sighted, unsighted])
    p_sighted = sample.estimates[:, chain.P_REAL] * sample.estimates[:, chain.P_ON_TABLE]
    probabilities = np.append(p_sighted, p_unsighted) * np.isfinite(objects).all(axis=1)
    return np.asarray(objects[rng.random(len(probabilities)) < probabilities])


def _build_scene(
    sample: ObjectSample,
    objects: Floats,
    categories: Sequence[Category],
    photo_box: Floats,
    weight: float,
) -> SampledScene:
    """The record of a sample's table and camera, with the `objects` that are in front of it."""
    camera = _camera_of(sample, photo_box)
    depth_row = camera.matrix[2]
    category_indices = []
    solids = []
    for category, x, y, angle, log_size in objects.tolist():
        solid = categories[int(category)].make_solid(x, y, angle, math.exp(log_size))
        if solid.is_in_front(depth_row):
            category_indices.append(int(category))
            solids.append(solid.as_row)
    return SampledScene(
        table_shape=sample_table_shape(sample),
        camera=camera,
        categories=np.array(category_indices, np.int16),
        solids=np.array(solids, np.float32).reshape(-1, SOLID_COLUMNS),
        weight=weight,
    )


def _camera_of(sample: ObjectSample, photo_box: Floats) -> Camera:
    return camera_from_parameters(sample.pose[:POSE_LENGTH], photo_box)
