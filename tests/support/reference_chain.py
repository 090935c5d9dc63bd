"""The sweep of `inference.things` in plain Python, as its reference for results and for speed.

It takes its random numbers in the same order, so the two must visit the same scenes.
"""

import math
from dataclasses import dataclass

from epviewer.inference.kernels.projection import MIN_VISIBLE_SHARE
from epviewer.inference.objects import box_prior, moves, state, visibility


@dataclass(eq=False)
class ReferenceObject:
    category: int
    box: tuple


def clip(box, to):
    return max(box[0], to[0]), max(box[1], to[1]), min(box[2], to[2]), min(box[3], to[3])


def sides(box):
    return box[2] - box[0], box[3] - box[1]


def logistic(value, scale):
    return 1 / (4 * scale * math.cosh(min(abs(value) / scale / 2, 300)) ** 2)


def edge_density(box, about, error):
    """A t distribution in four dimensions."""
    scales = [error * side for side in sides(about) * 2]
    degrees = state.BOX_ERROR_DOF
    squares = sum(((a - b) / scale) ** 2 for a, b, scale in zip(box, about, scales, strict=True))
    norm = math.gamma(degrees / 2 + 2) / math.gamma(degrees / 2) / (degrees * math.pi) ** 2
    density = norm / math.prod(scales) * (1 + squares / degrees) ** -(degrees / 2 + 2)
    return density if squares <= moves.MAX_SQUARED_ERROR else 0.0


def view_of(window, box):
    (wide, high) = sides(clip(box, window))
    area = math.prod(sides(box))
    if wide <= 0 or high <= 0 or wide * high < visibility.MIN_SHOWN_SHARE * area:
        return None
    size = math.floor(math.log2(max(wide, high) * window[4] / visibility.FIRST_BIN_PIXELS)) + 1
    is_cut = wide * high < visibility.MIN_WHOLE_SHARE * area
    return min(max(size, 0), visibility.SIZE_BIN_COUNT - 1) + visibility.SIZE_BIN_COUNT * is_cut


class ReferenceChain:
    def __init__(self, stage, seen, scene):
        """The scene has no things yet."""
        for record in (stage, seen):
            vars(self).update(
                {k: getattr(v, "tolist", lambda v=v: v)() for k, v in record._asdict().items()}
            )
        self.plane = scene.projection.tolist()
        self.pose = scene.pose.tolist()
        self.owners = [None] * len(self.rows)

    def sweep(self, death_share, rng):
        for s in self.order:
            jumping = rng.random() < death_share
            thing = self.owners[s]
            if thing and jumping:
                self.death(thing, s, rng)
            elif thing:
                self.move(thing, s, rng)
            elif jumping:
                self.birth(s, rng)

    def birth(self, s, rng):
        degrees = state.BOX_ERROR_DOF
        step = self.errors[s] / math.sqrt(rng.chisquare(degrees) / degrees)
        thing = ReferenceObject(self.categories[s], self.shaken(self.boxes[s], s, step, rng))
        if proposal := edge_density(thing.box, self.boxes[s], self.errors[s]):
            weights = self.weights(thing, thing.box, s)
            if rng.random() * proposal < sum(weights):
                self.claim(thing, s, weights, rng)

    def death(self, thing, s, rng):
        proposal = edge_density(thing.box, self.boxes[s], self.errors[s])
        if rng.random() * sum(self.weights(thing, thing.box, s)) < proposal:
            self.release(thing)

    def move(self, thing, s, rng):
        weights = self.weights(thing, thing.box, s)
        box = self.shaken(thing.box, s, self.errors[s] * 0.2 * 10 ** rng.random(), rng)
        proposed = self.weights(thing, box, s)
        if rng.random() * sum(weights) < sum(proposed):
            thing.box = box
            weights = proposed
        self.claim(thing, s, weights, rng)

    def shaken(self, box, s, step, rng):
        scales = sides(self.boxes[s]) * 2
        return tuple(v + step * k * rng.standard_normal() for v, k in zip(box, scales, strict=True))

    def release(self, thing):
        self.owners = [None if owner is thing else owner for owner in self.owners]

    def sightings(self, row, category):
        slot = row * len(self.kinds) + category
        return range(self.starts[slot], self.starts[slot + 1])

    def fit(self, s, box):
        return edge_density(self.boxes[s], clip(box, self.windows[self.rows[s]]), self.errors[s])

    def weights(self, thing, box, forced):
        """For each clarity, the intensity of a thing with this box that gave that sighting."""
        category = thing.category
        shown = clip(box, self.photo)
        nothing = [0.0] * len(self.real)
        area = math.prod(sides(box))
        if (
            min(*sides(box), *sides(shown)) <= 0
            or math.prod(sides(shown)) < MIN_VISIBLE_SHARE * area
        ):
            return nothing
        on = self.on_table(category, box)
        off = self.anywhere(category, box)
        weights = []
        for real, prior in zip(self.real, self.clarity_prior[category], strict=True):
            share = real * state.REAL_ON_TABLE_SHARE + (1 - real) * state.LOOK_ALIKE_ON_TABLE_SHARE
            rate = self.kinds[category][state.OBJECTS_PER_PHOTO] / area
            weights.append(rate * prior * (share * on + (1 - share) * off))
        for row, window in enumerate(self.windows):
            view = view_of(window, shown)
            is_forced = row == self.rows[forced]
            if view is None:
                weights = nothing if is_forced else weights
                continue
            free = (s for s in self.sightings(row, category) if self.owners[s] in (None, thing))
            said = nothing if is_forced else self.missed[category][view]
            for s in [forced] if is_forced else free:
                if fit := self.fit(s, box):
                    said = [a + fit * b for a, b in zip(said, self.odds[s][view], strict=True)]
            weights = [a * b for a, b in zip(weights, said, strict=True)]
        return weights

    def claim(self, thing, forced, weights, rng):
        left = rng.random() * sum(weights)
        clarity = 0
        while (left := left - weights[clarity]) > 0 and clarity < len(weights) - 1:
            clarity += 1
        self.release(thing)
        self.owners[forced] = thing
        for row, window in enumerate(self.windows):
            view = view_of(window, clip(thing.box, self.photo))
            if view is None or row == self.rows[forced]:
                continue
            chosen = None
            total = self.missed[thing.category][view][clarity]
            for s in self.sightings(row, thing.category):
                if self.owners[s] is None:
                    total += (weight := self.fit(s, thing.box) * self.odds[s][view][clarity])
                    if weight > 0 and rng.random() * total < weight:
                        chosen = s
            if chosen is not None:
                self.owners[chosen] = thing

    def anywhere(self, category, box):
        size, size_spread, aspect, aspect_spread = self.kinds[category][state.SIZE_MEAN :]
        (wide, high) = map(math.log, sides(box))
        to_scale = math.sqrt(3) / math.pi
        density = logistic((wide + high) / 2 - size, to_scale * size_spread)
        density *= logistic(high - wide - aspect, to_scale * aspect_spread)
        return density / math.prod(sides(self.photo))

    def on_table(self, category, box):
        half_length, half_width, height, spread = self.kinds[category][: state.OBJECTS_PER_PHOTO]
        (wide, high) = sides(box)
        plane = self.plane
        length = 2 * half_length
        u, v = box[0] + wide / 2, box[1] + high / 2
        du, dv = ([plane[k][n] - at * plane[2][n] for n in range(3)] for k, at in enumerate((u, v)))
        across = math.hypot(*du[:2])
        along = math.hypot(*dv[:2])
        if half_length == half_width:
            by_width = wide / (length * across + height * abs(du[2]))
            by_height = high / (length * along + height * abs(dv[2]))
            u, v = u - height / 2 * du[2] * by_width, v - height / 2 * dv[2] * by_height
            scale = box_prior.UPRIGHT_SPREAD if height > half_length else box_prior.FLAT_SPREAD
            size = math.sqrt(by_width * by_height)
            shape = logistic(math.log(by_height / by_width), scale)
        else:
            cos, sin = wide / across, high / math.hypot(along, box_prior.LEAN_SHARE * dv[2])
            size = math.hypot(cos, sin) / length
            shape = math.sin(2 * math.atan2(sin, cos)) / math.pi
        x, y, nearness = (row[0] * u + row[1] * v + row[2] for row in plane[3:])
        if nearness < 1e-3:
            return 0.0
        overhang = half_length - self.inset(x / nearness, y / nearness)
        inside = 1 / (1 + math.exp(min(overhang / box_prior.EDGE_SOFTNESS, 50)))
        place = inside * plane[3][3] / nearness**3 / (plane[4][3] + box_prior.FRINGE_AREA)
        return place * shape * logistic(math.log(size / nearness), spread)

    def inset(self, x, y):
        length, width, is_round = self.pose[state.POSE_LENGTH :]
        if is_round:
            return (1 - 2 * math.hypot(x / length, y / width)) * min(length, width) / 2
        return min(length / 2 - abs(x), width / 2 - abs(y))
