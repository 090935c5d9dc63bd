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
from epviewer.inference.compiled import inner
from epviewer.inference.projection import LEAST_VISIBLE
from epviewer.inference.things.placement import Box, anywhere, on_table, real_and_look_alike
from epviewer.inference.things.state import (
    CATEGORY,
    CLARITY,
    ERROR_DEGREES,
    PER_PHOTO,
    REALNESS,
    X0,
    X1,
    Y0,
    Y1,
    Scene,
    Seen,
    Stage,
)
from epviewer.inference.things.views import OUT_OF_VIEW, view_in

DEATH_SHARE = 0.25  # of an explained sighting's proposals, and of a free one's that are births
NEWBORN = -2
NEGLIGIBLE = 400.0  # squared errors, in scales, beyond which a sighting is not a thing's


@inner
def box_of(rows: Floats, row: int, first: int) -> Box:
    return rows[row, first], rows[row, first + 1], rows[row, first + 2], rows[row, first + 3]


@inner
def clipped(box: Box, to: Floats) -> Box:
    return max(box[0], to[0]), max(box[1], to[1]), min(box[2], to[2]), min(box[3], to[3])


@inner
def error_density(box: Box, about: Box, error: float) -> float:
    """Of four edges, by a t distribution whose scale is a share of the sides of `about`."""
    across, down = (error * (about[2] - about[0])) ** 2, (error * (about[3] - about[1])) ** 2
    squares = ((box[0] - about[0]) ** 2 + (box[2] - about[2]) ** 2) / across
    squares += ((box[1] - about[1]) ** 2 + (box[3] - about[3]) ** 2) / down
    if squares > NEGLIGIBLE:
        return 0.0
    peak = (1 + 2 / ERROR_DEGREES) / (4 * math.pi**2 * across * down)
    return peak / (1 + squares / ERROR_DEGREES) ** (ERROR_DEGREES // 2 + 2)


@inner
def _weigh(
    stage: Stage, seen: Seen, scene: Scene, thing: int, forced: int, box: Box, weights: Floats
) -> float:
    """The log intensity of a thing that explains `forced`. `weights` gets its share by clarity."""
    wide, high, shown = box[2] - box[0], box[3] - box[1], clipped(box, stage.photo)
    if wide <= 0 or high <= 0 or shown[2] <= shown[0] or shown[3] <= shown[1]:
        return -math.inf
    if (shown[2] - shown[0]) * (shown[3] - shown[1]) < LEAST_VISIBLE * wide * high:
        return -math.inf
    category, count = seen.categories[forced], len(stage.real)
    on = on_table(stage, scene.plane, scene.pose, category, box)[0]
    real, look_alike = real_and_look_alike(on, anywhere(stage, category, box))
    for z in range(count):
        density = stage.real[z] * real + (1 - stage.real[z]) * look_alike
        weights[z] = stage.clarity_prior[category, z] * density
    scale, log_scale = stage.kinds[category, PER_PHOTO] / (wide * high), 0.0
    for row in range(len(seen.windows)):
        view, is_forced = view_in(seen.windows, row, *shown), row == seen.rows[forced]
        if view == OUT_OF_VIEW:
            if is_forced:
                return -math.inf
            continue
        for z in range(count):
            weights[count + z] = 0.0 if is_forced else stage.missed[category, view, z]
        part, slot = clipped(box, seen.windows[row]), row * len(stage.kinds) + category
        for s in range(seen.starts[slot], seen.starts[slot + 1]):
            if s == forced or (not is_forced and scene.owners[s] in (-1, thing)):
                density = error_density(box_of(seen.boxes, s, 0), part, seen.errors[s])
                if density > 0:
                    for z in range(count):
                        weights[count + z] += density * seen.odds[s, view, z]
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


@inner
def _claim(
    stage: Stage,
    seen: Seen,
    scene: Scene,
    thing: int,
    forced: int,
    weights: Floats,
    rng: np.random.Generator,
) -> None:
    """Draw a clarity from `weights`, then the thing's sightings, and note what they say of it."""
    things, category, count = scene.things, seen.categories[forced], len(stage.real)
    clarity, left = 0, rng.random() - weights[0]
    while left > 0 and clarity < count - 1:
        clarity += 1
        left -= weights[clarity]
    _release(scene, thing, -1)
    box = box_of(things, thing, X0)
    for z in range(count):
        things[thing, CLARITY + z] = stage.clarity_prior[category, z]
    for row in range(len(seen.windows)):
        view = view_in(seen.windows, row, *clipped(box, stage.photo))
        if view == OUT_OF_VIEW:
            continue
        chosen = forced
        if row != seen.rows[forced]:
            chosen, total = -1, stage.missed[category, view, clarity]
            part, slot = clipped(box, seen.windows[row]), row * len(stage.kinds) + category
            for s in range(seen.starts[slot], seen.starts[slot + 1]):
                if scene.owners[s] == -1:
                    weight = error_density(box_of(seen.boxes, s, 0), part, seen.errors[s])
                    weight *= seen.odds[s, view, clarity]
                    total += weight
                    if weight > 0 and rng.random() * total < weight:
                        chosen = s
        if chosen >= 0:
            scene.owners[chosen] = thing
        total = 0.0
        for z in range(count):
            said = seen.odds[chosen, view, z] if chosen >= 0 else stage.missed[category, view, z]
            things[thing, CLARITY + z] *= said
            total += things[thing, CLARITY + z]
        things[thing, REALNESS] = 0.0
        for z in range(count):
            things[thing, CLARITY + z] /= total
            things[thing, REALNESS] += things[thing, CLARITY + z] * stage.real[z]


@inner
def _release(scene: Scene, thing: int, heir: int) -> None:
    for s in range(len(scene.owners)):
        scene.owners[s] = heir if scene.owners[s] == thing else scene.owners[s]


@inner
def _shaken(box: Box, like: Box, step: float, rng: np.random.Generator) -> Box:
    across, down = step * (like[2] - like[0]), step * (like[3] - like[1])
    return (
        box[0] + across * rng.standard_normal(),
        box[1] + down * rng.standard_normal(),
        box[2] + across * rng.standard_normal(),
        box[3] + down * rng.standard_normal(),
    )


@inner
def _set_box(things: Floats, thing: int, box: Box) -> None:
    things[thing, X0], things[thing, Y0], things[thing, X1], things[thing, Y1] = box


@inner
def birth(
    stage: Stage, seen: Seen, scene: Scene, s: int, room: Floats, rng: np.random.Generator
) -> None:
    sighted, thing = box_of(seen.boxes, s, 0), scene.used[0]
    step = seen.errors[s] / math.sqrt(rng.chisquare(ERROR_DEGREES) / ERROR_DEGREES)
    box = _shaken(sighted, sighted, step, rng)
    proposal = error_density(box, sighted, seen.errors[s])
    if proposal == 0:
        return
    gain = _weigh(stage, seen, scene, NEWBORN, s, box, room[0])
    if math.log(rng.random()) < gain - math.log(proposal):
        scene.used[0] += 1
        scene.things[thing, CATEGORY] = seen.categories[s]
        _set_box(scene.things, thing, box)
        _claim(stage, seen, scene, thing, s, room[0], rng)


@inner
def death_or_move(
    stage: Stage,
    seen: Seen,
    scene: Scene,
    s: int,
    dying: bool,
    room: Floats,
    rng: np.random.Generator,
) -> None:
    sighted, thing, things = box_of(seen.boxes, s, 0), scene.owners[s], scene.things
    box, kept = box_of(things, thing, X0), 0
    current = _weigh(stage, seen, scene, thing, s, box, room[0])
    if dying:
        if math.log(rng.random()) + current < math.log(error_density(box, sighted, seen.errors[s])):
            scene.used[0] -= 1
            _release(scene, thing, -1)
            _release(scene, scene.used[0], thing)
            for column in range(things.shape[1]):
                things[thing, column] = things[scene.used[0], column]
    else:
        moved = _shaken(box, sighted, seen.errors[s] * 0.2 * 10 ** rng.random(), rng)
        if math.log(rng.random()) < _weigh(stage, seen, scene, thing, s, moved, room[1]) - current:
            _set_box(things, thing, moved)
            kept = 1
        _claim(stage, seen, scene, thing, s, room[kept], rng)
