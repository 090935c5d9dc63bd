"""Births, deaths and moves of things.

A thing gives at most one sighting an answer, and a sighting that no thing explains is clutter.
Every move starts from one sighting: a free one proposes the birth of its thing, and one that is
explained proposes that thing's death or a new box for it. The thing's other sightings and its
clarity are summed out of the decision, and then drawn afresh. Things that were never sighted are
not in the state: given the rest they are a Poisson process, from which `unsighted` draws.
"""

import math

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.inference.kernels.jit import inline_kernel
from epviewer.inference.kernels.projection import MIN_VISIBLE_SHARE
from epviewer.inference.objects.box_prior import (
    BoxTuple,
    mix_box_densities,
    off_table_density,
    place_on_table,
)
from epviewer.inference.objects.state import (
    BOX_ERROR_DOF,
    CATEGORY,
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
NEWBORN = -2
MAX_SQUARED_ERROR = 400.0  # squared errors, in scales, beyond which a sighting is not a thing's


@inline_kernel
def read_box(rows: Floats, row: int, first: int) -> BoxTuple:
    return rows[row, first], rows[row, first + 1], rows[row, first + 2], rows[row, first + 3]


@inline_kernel
def clip_box(box: BoxTuple, to: Floats) -> BoxTuple:
    return max(box[0], to[0]), max(box[1], to[1]), min(box[2], to[2]), min(box[3], to[3])


@inline_kernel
def box_error_density(box: BoxTuple, about: BoxTuple, error: float) -> float:
    """Of four edges, by a t distribution whose scale is a share of the sides of `about`."""
    across, down = (error * (about[2] - about[0])) ** 2, (error * (about[3] - about[1])) ** 2
    squares = ((box[0] - about[0]) ** 2 + (box[2] - about[2]) ** 2) / across
    squares += ((box[1] - about[1]) ** 2 + (box[3] - about[3]) ** 2) / down
    if squares > MAX_SQUARED_ERROR:
        return 0.0
    peak = (1 + 2 / BOX_ERROR_DOF) / (4 * math.pi**2 * across * down)
    return peak / (1 + squares / BOX_ERROR_DOF) ** (BOX_ERROR_DOF // 2 + 2)


@inline_kernel
def _weigh(
    stage: ObjectConstants,
    seen: Observations,
    scene: ObjectChainState,
    thing: int,
    forced: int,
    box: BoxTuple,
    weights: Floats,
) -> float:
    """The log intensity of a thing that explains `forced`. `weights` gets its share by clarity."""
    wide = box[2] - box[0]
    high = box[3] - box[1]
    shown = clip_box(box, stage.photo_box)
    if wide <= 0 or high <= 0 or shown[2] <= shown[0] or shown[3] <= shown[1]:
        return -math.inf
    if (shown[2] - shown[0]) * (shown[3] - shown[1]) < MIN_VISIBLE_SHARE * wide * high:
        return -math.inf
    category = seen.categories[forced]
    count = len(stage.real_probabilities)
    on = place_on_table(stage, scene.projection, scene.pose, category, box)[0]
    real, look_alike = mix_box_densities(on, off_table_density(stage, category, box))
    for z in range(count):
        density = (
            stage.real_probabilities[z] * real + (1 - stage.real_probabilities[z]) * look_alike
        )
        weights[z] = stage.objectness_prior[category, z] * density
    scale = stage.category_parameters[category, OBJECTS_PER_PHOTO] / (wide * high)
    log_scale = 0.0
    for row in range(len(seen.patch_regions)):
        view = classify_visibility(seen.patch_regions, row, *shown)
        is_forced = row == seen.answer_indices[forced]
        if view == NOT_VISIBLE:
            if is_forced:
                return -math.inf
            continue
        for z in range(count):
            weights[count + z] = 0.0 if is_forced else stage.miss_probabilities[category, view, z]
        part = clip_box(box, seen.patch_regions[row])
        slot = row * len(stage.category_parameters) + category
        for s in range(seen.sighting_starts[slot], seen.sighting_starts[slot + 1]):
            if s == forced or (not is_forced and scene.assignments[s] in (-1, thing)):
                density = box_error_density(read_box(seen.boxes, s, 0), part, seen.error_scales[s])
                if density > 0:
                    for z in range(count):
                        weights[count + z] += density * seen.likelihood_ratios[s, view, z]
        total = 0.0
        for z in range(count):
            weights[z] *= weights[count + z]
            total += weights[z]
        if total <= 0:
            return -math.inf
        for z in range(count):
            weights[z] /= total
        scale *= total
        if not 1e-100 < scale < 1e100:
            scale, log_scale = 1.0, log_scale + math.log(scale)
    return log_scale + math.log(scale)


@inline_kernel
def _claim(
    stage: ObjectConstants,
    seen: Observations,
    scene: ObjectChainState,
    thing: int,
    forced: int,
    weights: Floats,
    rng: np.random.Generator,
) -> None:
    """Draw a clarity from `weights`, then the thing's sightings, and note what they say of it."""
    things = scene.objects
    category = seen.categories[forced]
    count = len(stage.real_probabilities)
    clarity = 0
    left = rng.random() - weights[0]
    while left > 0 and clarity < count - 1:
        clarity += 1
        left -= weights[clarity]
    _release(scene, thing, -1)
    box = read_box(things, thing, X0)
    for z in range(count):
        things[thing, OBJECTNESS_START + z] = stage.objectness_prior[category, z]
    for row in range(len(seen.patch_regions)):
        view = classify_visibility(seen.patch_regions, row, *clip_box(box, stage.photo_box))
        if view == NOT_VISIBLE:
            continue
        chosen = forced
        if row != seen.answer_indices[forced]:
            chosen = -1
            total = stage.miss_probabilities[category, view, clarity]
            part = clip_box(box, seen.patch_regions[row])
            slot = row * len(stage.category_parameters) + category
            for s in range(seen.sighting_starts[slot], seen.sighting_starts[slot + 1]):
                if scene.assignments[s] == -1:
                    weight = box_error_density(
                        read_box(seen.boxes, s, 0), part, seen.error_scales[s]
                    )
                    weight *= seen.likelihood_ratios[s, view, clarity]
                    total += weight
                    if weight > 0 and rng.random() * total < weight:
                        chosen = s
        if chosen >= 0:
            scene.assignments[chosen] = thing
        total = 0.0
        for z in range(count):
            said = (
                seen.likelihood_ratios[chosen, view, z]
                if chosen >= 0
                else stage.miss_probabilities[category, view, z]
            )
            things[thing, OBJECTNESS_START + z] *= said
            total += things[thing, OBJECTNESS_START + z]
        things[thing, P_REAL_BY_APPEARANCE] = 0.0
        for z in range(count):
            things[thing, OBJECTNESS_START + z] /= total
            things[thing, P_REAL_BY_APPEARANCE] += (
                things[thing, OBJECTNESS_START + z] * stage.real_probabilities[z]
            )


@inline_kernel
def _release(scene: ObjectChainState, thing: int, heir: int) -> None:
    for s in range(len(scene.assignments)):
        scene.assignments[s] = heir if scene.assignments[s] == thing else scene.assignments[s]


@inline_kernel
def _shaken(box: BoxTuple, like: BoxTuple, step: float, rng: np.random.Generator) -> BoxTuple:
    across, down = step * (like[2] - like[0]), step * (like[3] - like[1])
    return (
        box[0] + across * rng.standard_normal(),
        box[1] + down * rng.standard_normal(),
        box[2] + across * rng.standard_normal(),
        box[3] + down * rng.standard_normal(),
    )


@inline_kernel
def _set_box(things: Floats, thing: int, box: BoxTuple) -> None:
    things[thing, X0], things[thing, Y0], things[thing, X1], things[thing, Y1] = box


@inline_kernel
def try_birth(
    stage: ObjectConstants,
    seen: Observations,
    scene: ObjectChainState,
    s: int,
    room: Floats,
    rng: np.random.Generator,
) -> None:
    sighted = read_box(seen.boxes, s, 0)
    thing = scene.object_count[0]
    step = seen.error_scales[s] / math.sqrt(rng.chisquare(BOX_ERROR_DOF) / BOX_ERROR_DOF)
    box = _shaken(sighted, sighted, step, rng)
    proposal = box_error_density(box, sighted, seen.error_scales[s])
    if proposal == 0:
        return
    gain = _weigh(stage, seen, scene, NEWBORN, s, box, room[0])
    if math.log(rng.random()) < gain - math.log(proposal):
        scene.object_count[0] += 1
        scene.objects[thing, CATEGORY] = seen.categories[s]
        _set_box(scene.objects, thing, box)
        _claim(stage, seen, scene, thing, s, room[0], rng)


@inline_kernel
def try_death_or_move(
    stage: ObjectConstants,
    seen: Observations,
    scene: ObjectChainState,
    s: int,
    dying: bool,
    room: Floats,
    rng: np.random.Generator,
) -> None:
    sighted = read_box(seen.boxes, s, 0)
    thing = scene.assignments[s]
    things = scene.objects
    box = read_box(things, thing, X0)
    kept = 0
    current = _weigh(stage, seen, scene, thing, s, box, room[0])
    if dying:
        if math.log(rng.random()) + current < math.log(
            box_error_density(box, sighted, seen.error_scales[s])
        ):
            scene.object_count[0] -= 1
            _release(scene, thing, -1)
            _release(scene, scene.object_count[0], thing)
            for column in range(things.shape[1]):
                things[thing, column] = things[scene.object_count[0], column]
    else:
        moved = _shaken(box, sighted, seen.error_scales[s] * 0.2 * 10 ** rng.random(), rng)
        if math.log(rng.random()) < _weigh(stage, seen, scene, thing, s, moved, room[1]) - current:
            _set_box(things, thing, moved)
            kept = 1
        _claim(stage, seen, scene, thing, s, room[kept], rng)
