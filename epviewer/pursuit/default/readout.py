"""From the default recipe's posterior to a step's record: its detections and some scenes."""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import project_points
from epviewer.geometry.frame import Frame
from epviewer.geometry.solids import are_in_front
from epviewer.inference.objects.state import Observations
from epviewer.inference.objects.summary import ObjectSummary
from epviewer.inference.objects.visibility import MIN_WHOLE_SHARE
from epviewer.inference.scene.arranging import make_room
from epviewer.inference.scene.placing import CategorySizes
from epviewer.pursuit.default.certain_answers import CERTAIN_SCORE
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.records.detections import Detections, ScoreTerms, TablePositions
from epviewer.records.labels import Category
from epviewer.records.steps import SampledScene

MIN_DETECTION_SCORE = 0.01
MIN_ON_TABLE_PROBABILITY = 0.5  # below this a detection is given no position on the table
MIN_RELATIVE_SHARE = 0.5  # of an object's most usual sighting's, for another to support it
MAX_OVERHANG = 0.2  # metres
MIN_SPREAD = 0.01  # metres: a box fixes no position better, whatever the camera


def describe_objects(posterior: DefaultPosterior, odds: ScoreTerms, frame: Frame) -> Detections:
    """A detection for each object, however faint, the best first.

    Its score is the chance that it is real.
    """
    summary = posterior.objects.summary
    scores = posterior.presence.probabilities.clip(max=CERTAIN_SCORE)
    detections = Detections(
        boxes=frame.to_pixels(summary.boxes),
        categories=summary.categories,
        scores=scores,
        table_positions=_table_positions(posterior) if posterior.table else None,
        support=_support(summary, posterior.observations),
        outlines=posterior.objects.outlines,
        odds=odds,
    )
    return detections.select(np.argsort(-scores, kind="stable"))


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


def _table_positions(posterior: DefaultPosterior) -> TablePositions:
    """Each object's position under the likeliest camera, and its spread under the others."""
    positions = np.array(
        [
            project_points(view.to_shared_frame, placement.positions)
            for view, placement in zip(posterior.views, posterior.placements, strict=True)
        ]
    )
    p_on_table = posterior.places.p_on_table
    centres = np.where(p_on_table[:, None] >= MIN_ON_TABLE_PROBABILITY, positions[0], np.nan)
    squared_distances = ((positions - centres) ** 2).sum(axis=-1)
    # A draw that has the object off its table says nothing of where on the table it is.
    is_over_table = np.array(
        [
            view.distance_inside(placement.positions) > -MAX_OVERHANG
            for view, placement in zip(posterior.views, posterior.placements, strict=True)
        ]
    )
    is_over_table[0] = True
    variances = np.mean(squared_distances, axis=0, where=is_over_table)
    return TablePositions(
        on_table_probability=p_on_table,
        positions=centres,
        spreads=np.sqrt(variances + MIN_SPREAD**2),
    )


def sample_scenes(
    posterior: DefaultPosterior,
    categories: Sequence[Category],
    count: int,
    rng: np.random.Generator,
) -> tuple[SampledScene, ...]:
    """`count` scenes of the real objects on the table, sighted or not. None without a table."""
    if not posterior.views:
        return ()
    return tuple(
        _sample_scene(posterior, categories, index % len(posterior.views), 1 / count, rng)
        for index in range(count)
    )


def _sample_scene(
    posterior: DefaultPosterior,
    categories: Sequence[Category],
    view_index: int,
    weight: float,
    rng: np.random.Generator,
) -> SampledScene:
    view = posterior.views[view_index]
    are_real = rng.choice(posterior.presence.samples, axis=1)
    sighted = np.flatnonzero(are_real & (rng.random(len(are_real)) < posterior.places.p_on_table))

    # The expected counts are shared among all the views, and a scene uses the draws of one.
    draws = posterior.unsighted.draws
    p_unsighted = posterior.unsighted.expected_counts.sum(axis=1) * len(posterior.views)
    is_drawn = rng.random(len(p_unsighted)) < p_unsighted
    unsighted = np.flatnonzero(is_drawn & (draws.view_indices == view_index))

    solids = np.vstack([posterior.placements[view_index].solids[sighted], draws.solids[unsighted]])
    indices = np.append(posterior.objects.summary.categories[sighted], draws.categories[unsighted])
    is_shown = are_in_front(solids, view.matrix)
    solids, is_kept = make_room(
        solids[is_shown],
        are_upright=CategorySizes.of(categories, indices[is_shown]).are_upright,
        are_sighted=np.flatnonzero(is_shown) < len(sighted),
        viewpoint=np.array(view.camera.position[:2]),
    )
    return SampledScene(
        table_shape=view.shape,
        camera=view.camera,
        categories=indices[is_shown][is_kept].astype(np.int16),
        solids=solids[is_kept].astype(np.float32),
        weight=weight,
    )
