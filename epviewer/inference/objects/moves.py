"""Births, deaths and moves of objects.

An object gives at most one sighting an answer, and a sighting that no object explains is clutter.
Every move starts from one sighting: a free one proposes the birth of its object, and one that is
explained proposes that object's death or a new box for it. The object's other sightings and its
objectness are summed out of the decision, and then drawn afresh. Objects that were never sighted
are not in the state: given the rest they are a Poisson process, which `scene.unsighted` draws.

A `level` is an index into the grid of objectness.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.projection import MIN_VISIBLE_SHARE
from epviewer.inference.kernels.rows import BoxTuple, read_box
from epviewer.inference.objects.box_prior import box_density
from epviewer.inference.objects.state import (
    BOX_ERROR_DOF,
    CATEGORY,
    CLUTTER,
    OBJECTNESS_START,
    OBJECTS_PER_PHOTO,
    P_REAL_BY_APPEARANCE,
    X0,
    X1,
    Y0,
    Y1,
    ObjectChainState,
    ObjectConstants,
    Observations,
)
from epviewer.inference.objects.visibility import NOT_VISIBLE, classify_visibility

DEATH_SHARE = 0.25  # of an explained sighting's proposals, and of a free one's that are births
NEWBORN = -2  # in place of the row of an object that is only proposed
MAX_SQUARED_ERROR = 400.0  # in squared scales; beyond it a sighting is not an object's


@inline_kernel
def clip_box(box: BoxTuple, region: Floats) -> BoxTuple:
    """The part of a box within a region. It has no area if they do not meet."""
    return (
        max(box[0], region[0]),
        max(box[1], region[1]),
        min(box[2], region[2]),
        min(box[3], region[3]),
    )


@inline_kernel
def box_error_density(box: BoxTuple, about: BoxTuple, error_scale: float) -> float:
    """The density of a box's four edges, by a t distribution that is centred on `about`.

    Its scale is `error_scale` times the sides of `about`.
    """
    x_variance = (error_scale * (about[2] - about[0])) ** 2
    y_variance = (error_scale * (about[3] - about[1])) ** 2
    squared_error = ((box[0] - about[0]) ** 2 + (box[2] - about[2]) ** 2) / x_variance
    squared_error += ((box[1] - about[1]) ** 2 + (box[3] - about[3]) ** 2) / y_variance
    if squared_error > MAX_SQUARED_ERROR:
        return 0.0
    peak = (1 + 2 / BOX_ERROR_DOF) / (4 * math.pi**2 * x_variance * y_variance)
    return peak / (1 + squared_error / BOX_ERROR_DOF) ** (BOX_ERROR_DOF // 2 + 2)


@inline_kernel
def _sighting_range(
    constants: ObjectConstants, observations: Observations, answer: int, category: int
) -> tuple[int, int]:
    """Where one answer's sightings of a category start and end."""
    slot = answer * len(constants.category_parameters) + category
    return observations.sighting_starts[slot], observations.sighting_starts[slot + 1]


@inline_kernel
def _sighting_density(observations: Observations, sighting: int, box_in_patch: BoxTuple) -> float:
    """The density of a sighted box, given the part of its object's box that is in the patch."""
    sighted_box = read_box(observations.boxes, sighting, 0)
    return box_error_density(sighted_box, box_in_patch, observations.error_scales[sighting])


@inline_kernel
def _log_intensity(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    row: int,
    forced: int,
    box: BoxTuple,
    weights: Floats,
) -> float:
    """The log intensity of an object with this box that explains the sighting `forced`.

    The first half of `weights` gets the probability of each level of objectness. The second half is
    scratch, for the likelihood of one answer at each level.
    """
    width = box[2] - box[0]
    height = box[3] - box[1]
    shown = clip_box(box, constants.photo_box)
    if width <= 0 or height <= 0 or shown[2] <= shown[0] or shown[3] <= shown[1]:
        return -math.inf
    if (shown[2] - shown[0]) * (shown[3] - shown[1]) < MIN_VISIBLE_SHARE * width * height:
        return -math.inf
    category = observations.categories[forced]
    level_count = len(constants.real_probabilities)
    prior_density = box_density(constants, category, box)
    for level in range(level_count):
        weights[level] = constants.objectness_prior[category, level] * prior_density

    # Multiply in each answer. The intensity is `scale` times exp(`log_scale`).
    scale = constants.category_parameters[category, OBJECTS_PER_PHOTO] / (width * height)
    log_scale = 0.0
    for answer in range(len(observations.patch_regions)):
        visibility = classify_visibility(observations.patch_regions, answer, shown)
        is_forced = answer == observations.answer_indices[forced]
        if visibility == NOT_VISIBLE:
            if is_forced:
                return -math.inf
            continue
        for level in range(level_count):
            weights[level_count + level] = (
                0.0 if is_forced else constants.miss_probabilities[category, visibility, level]
            )
        box_in_patch = clip_box(box, observations.patch_regions[answer])
        start, end = _sighting_range(constants, observations, answer, category)
        for sighting in range(start, end):
            if sighting == forced or (
                not is_forced and state.assignments[sighting] in (CLUTTER, row)
            ):
                density = _sighting_density(observations, sighting, box_in_patch)
                if density > 0:
                    for level in range(level_count):
                        weights[level_count + level] += (
                            density * observations.likelihood_ratios[sighting, visibility, level]
                        )
        total = 0.0
        for level in range(level_count):
            weights[level] *= weights[level_count + level]
            total += weights[level]
        if total <= 0:
            return -math.inf
        for level in range(level_count):
            weights[level] /= total
        scale *= total
        if not 1e-100 < scale < 1e100:  # logarithms are slow, so take one only to avoid overflow
            log_scale += math.log(scale)
            scale = 1.0
    return log_scale + math.log(scale)


@inline_kernel
def _draw_sightings(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    row: int,
    forced: int,
    weights: Floats,
    rng: np.random.Generator,
) -> None:
    """Draw an object's objectness from `weights`, and then its sightings.

    Its row gets the probabilities of objectness that those sightings give.
    """
    objects = state.objects
    category = observations.categories[forced]
    level_count = len(constants.real_probabilities)
    drawn_level = 0
    remaining = rng.random() - weights[0]
    while remaining > 0 and drawn_level < level_count - 1:
        drawn_level += 1
        remaining -= weights[drawn_level]
    _reassign(state, row, CLUTTER)
    box = read_box(objects, row, X0)
    shown = clip_box(box, constants.photo_box)
    for level in range(level_count):
        objects[row, OBJECTNESS_START + level] = constants.objectness_prior[category, level]
    for answer in range(len(observations.patch_regions)):
        visibility = classify_visibility(observations.patch_regions, answer, shown)
        if visibility == NOT_VISIBLE:
            continue
        chosen = forced
        if answer != observations.answer_indices[forced]:
            chosen = -1  # missed
            total = constants.miss_probabilities[category, visibility, drawn_level]
            box_in_patch = clip_box(box, observations.patch_regions[answer])
            start, end = _sighting_range(constants, observations, answer, category)
            for sighting in range(start, end):
                if state.assignments[sighting] == CLUTTER:
                    weight = _sighting_density(observations, sighting, box_in_patch)
                    weight *= observations.likelihood_ratios[sighting, visibility, drawn_level]
                    total += weight
                    if weight > 0 and rng.random() * total < weight:
                        chosen = sighting
        if chosen >= 0:
            state.assignments[chosen] = row
        total = 0.0
        for level in range(level_count):
            if chosen >= 0:
                likelihood = observations.likelihood_ratios[chosen, visibility, level]
            else:
                likelihood = constants.miss_probabilities[category, visibility, level]
            objects[row, OBJECTNESS_START + level] *= likelihood
            total += objects[row, OBJECTNESS_START + level]
        objects[row, P_REAL_BY_APPEARANCE] = 0.0
        for level in range(level_count):
            objects[row, OBJECTNESS_START + level] /= total
            objects[row, P_REAL_BY_APPEARANCE] += (
                objects[row, OBJECTNESS_START + level] * constants.real_probabilities[level]
            )


@inline_kernel
def _reassign(state: ObjectChainState, row: int, new_row: int) -> None:
    """Give all of an object's sightings to another row, or to `CLUTTER`."""
    for sighting in range(len(state.assignments)):
        # Always storing lets the compiler vectorise this.
        assigned = state.assignments[sighting]
        state.assignments[sighting] = new_row if assigned == row else assigned


@inline_kernel
def _perturbed_box(
    box: BoxTuple, reference: BoxTuple, step: float, rng: np.random.Generator
) -> BoxTuple:
    """A box with Gaussian noise on each edge, of `step` times the sides of `reference`."""
    x_scale, y_scale = step * (reference[2] - reference[0]), step * (reference[3] - reference[1])
    return (
        box[0] + x_scale * rng.standard_normal(),
        box[1] + y_scale * rng.standard_normal(),
        box[2] + x_scale * rng.standard_normal(),
        box[3] + y_scale * rng.standard_normal(),
    )


@inline_kernel
def _set_box(objects: Floats, row: int, box: BoxTuple) -> None:
    objects[row, X0], objects[row, Y0], objects[row, X1], objects[row, Y1] = box


@inline_kernel
def try_birth(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    sighting: int,
    scratch: Floats,
    rng: np.random.Generator,
) -> None:
    """Propose an object for a sighting that is clutter, with a box near the sighted one.

    `scratch` has shape (2, 2 * levels).
    """
    sighted_box = read_box(observations.boxes, sighting, 0)
    row = state.object_count[0]
    error_scale = observations.error_scales[sighting]
    step = error_scale / math.sqrt(rng.chisquare(BOX_ERROR_DOF) / BOX_ERROR_DOF)  # gives a t
    box = _perturbed_box(sighted_box, sighted_box, step, rng)
    proposal = box_error_density(box, sighted_box, error_scale)
    if proposal == 0:
        return
    gain = _log_intensity(constants, observations, state, NEWBORN, sighting, box, scratch[0])
    if math.log(rng.random()) < gain - math.log(proposal):
        state.object_count[0] += 1
        state.objects[row, CATEGORY] = observations.categories[sighting]
        _set_box(state.objects, row, box)
        _draw_sightings(constants, observations, state, row, sighting, scratch[0], rng)


@inline_kernel
def try_death_or_move(
    constants: ObjectConstants,
    observations: Observations,
    state: ObjectChainState,
    sighting: int,
    dying: bool,
    scratch: Floats,
    rng: np.random.Generator,
) -> None:
    """Propose the death of the object that explains a sighting, or else a new box for it."""
    sighted_box = read_box(observations.boxes, sighting, 0)
    row = state.assignments[sighting]
    objects = state.objects
    box = read_box(objects, row, X0)
    current = _log_intensity(constants, observations, state, row, sighting, box, scratch[0])
    error_scale = observations.error_scales[sighting]
    if dying:
        birth_proposal = box_error_density(box, sighted_box, error_scale)
        if math.log(rng.random()) + current < math.log(birth_proposal):
            _remove_object(state, row)
        return
    moved_box = _perturbed_box(box, sighted_box, error_scale * 0.2 * 10 ** rng.random(), rng)
    proposed = _log_intensity(constants, observations, state, row, sighting, moved_box, scratch[1])
    weights = scratch[0]
    if math.log(rng.random()) < proposed - current:
        _set_box(objects, row, moved_box)
        weights = scratch[1]
    _draw_sightings(constants, observations, state, row, sighting, weights, rng)


@inline_kernel
def _remove_object(state: ObjectChainState, row: int) -> None:
    """Make an object's sightings clutter, and move the last object into its row."""
    state.object_count[0] -= 1
    last_row = state.object_count[0]
    _reassign(state, row, CLUTTER)
    _reassign(state, last_row, row)
    for column in range(state.objects.shape[1]):
        state.objects[row, column] = state.objects[last_row, column]
