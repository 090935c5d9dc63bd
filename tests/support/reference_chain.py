"""The sweep of `inference.objects` in plain Python, as its reference for results and for speed.

It takes its random numbers in the same order, so the two must visit the same scenes.
"""

import math
from dataclasses import dataclass

from epviewer.inference.kernels.projection import MIN_VISIBLE_SHARE
from epviewer.inference.objects import moves, state, visibility


@dataclass(eq=False)
class ReferenceObject:
    category: int
    box: tuple


def clip(box, region):
    return (
        max(box[0], region[0]),
        max(box[1], region[1]),
        min(box[2], region[2]),
        min(box[3], region[3]),
    )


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


def visibility_of(region, box):
    box_width, box_height = sides(clip(box, region))
    area = math.prod(sides(box))
    if (
        box_width <= 0
        or box_height <= 0
        or box_width * box_height < visibility.MIN_SHOWN_SHARE * area
    ):
        return None
    size = (
        math.floor(math.log2(max(box_width, box_height) * region[4] / visibility.FIRST_BIN_PIXELS))
        + 1
    )
    is_cut = box_width * box_height < visibility.MIN_WHOLE_SHARE * area
    return min(max(size, 0), visibility.SIZE_BIN_COUNT - 1) + visibility.SIZE_BIN_COUNT * is_cut


class ReferenceChain:
    def __init__(self, constants, observations):
        """The scene has no objects yet."""
        # Every field of the two records becomes an attribute, with lists in place of arrays.
        for record in (constants, observations):
            for name, value in record._asdict().items():
                setattr(self, name, value.tolist() if hasattr(value, "tolist") else value)
        self.assignments = [None] * len(self.answer_indices)

    def sweep(self, death_share, rng):
        for sighting in self.order:
            is_jump = rng.random() < death_share
            hypothesis = self.assignments[sighting]
            if hypothesis and is_jump:
                self.death(hypothesis, sighting, rng)
            elif hypothesis:
                self.move(hypothesis, sighting, rng)
            elif is_jump:
                self.birth(sighting, rng)

    def birth(self, sighting, rng):
        degrees = state.BOX_ERROR_DOF
        step = self.error_scales[sighting] / math.sqrt(rng.chisquare(degrees) / degrees)
        hypothesis = ReferenceObject(
            self.categories[sighting], self.perturbed(self.boxes[sighting], sighting, step, rng)
        )
        if proposal := edge_density(
            hypothesis.box, self.boxes[sighting], self.error_scales[sighting]
        ):
            weights = self.weights(hypothesis, hypothesis.box, sighting)
            if rng.random() * proposal < sum(weights):
                self.draw_sightings(hypothesis, sighting, weights, rng)

    def death(self, hypothesis, sighting, rng):
        proposal = edge_density(hypothesis.box, self.boxes[sighting], self.error_scales[sighting])
        if rng.random() * sum(self.weights(hypothesis, hypothesis.box, sighting)) < proposal:
            self.release(hypothesis)

    def move(self, hypothesis, sighting, rng):
        weights = self.weights(hypothesis, hypothesis.box, sighting)
        box = self.perturbed(
            hypothesis.box, sighting, self.error_scales[sighting] * 0.2 * 10 ** rng.random(), rng
        )
        proposed = self.weights(hypothesis, box, sighting)
        if rng.random() * sum(weights) < sum(proposed):
            hypothesis.box = box
            weights = proposed
        self.draw_sightings(hypothesis, sighting, weights, rng)

    def perturbed(self, box, sighting, step, rng):
        scales = sides(self.boxes[sighting]) * 2
        return tuple(
            edge + step * scale * rng.standard_normal()
            for edge, scale in zip(box, scales, strict=True)
        )

    def release(self, hypothesis):
        self.assignments = [
            None if assigned is hypothesis else assigned for assigned in self.assignments
        ]

    def sightings(self, row, category):
        slot = row * len(self.category_parameters) + category
        return range(self.sighting_starts[slot], self.sighting_starts[slot + 1])

    def fit(self, sighting, box):
        return edge_density(
            self.boxes[sighting],
            clip(box, self.patch_regions[self.answer_indices[sighting]]),
            self.error_scales[sighting],
        )

    def weights(self, hypothesis, box, forced):
        """By objectness, the intensity of an object with this box that gave that sighting."""
        category = hypothesis.category
        shown = clip(box, self.photo_box)
        zeros = [0.0] * len(self.real_probabilities)
        area = math.prod(sides(box))
        if (
            min(*sides(box), *sides(shown)) <= 0
            or math.prod(sides(shown)) < MIN_VISIBLE_SHARE * area
        ):
            return zeros
        rate = self.category_parameters[category][state.OBJECTS_PER_PHOTO] / area
        density = self.box_density(category, box)
        weights = [rate * prior * density for prior in self.objectness_prior[category]]
        for row, region in enumerate(self.patch_regions):
            visibility_index = visibility_of(region, shown)
            is_forced = row == self.answer_indices[forced]
            if visibility_index is None:
                weights = zeros if is_forced else weights
                continue
            free = (
                sighting
                for sighting in self.sightings(row, category)
                if self.assignments[sighting] in (None, hypothesis)
            )
            likelihoods = (
                zeros if is_forced else self.miss_probabilities[category][visibility_index]
            )
            for sighting in [forced] if is_forced else free:
                if fit := self.fit(sighting, box):
                    likelihoods = [
                        a + fit * b
                        for a, b in zip(
                            likelihoods,
                            self.likelihood_ratios[sighting][visibility_index],
                            strict=True,
                        )
                    ]
            weights = [a * b for a, b in zip(weights, likelihoods, strict=True)]
        return weights

    def draw_sightings(self, hypothesis, forced, weights, rng):
        remaining = rng.random() * sum(weights) - weights[0]
        level = 0
        while remaining > 0 and level < len(weights) - 1:
            level += 1
            remaining -= weights[level]
        self.release(hypothesis)
        self.assignments[forced] = hypothesis
        for row, region in enumerate(self.patch_regions):
            visibility_index = visibility_of(region, clip(hypothesis.box, self.photo_box))
            if visibility_index is None or row == self.answer_indices[forced]:
                continue
            chosen = None
            total = self.miss_probabilities[hypothesis.category][visibility_index][level]
            for sighting in self.sightings(row, hypothesis.category):
                if self.assignments[sighting] is None:
                    ratio = self.likelihood_ratios[sighting][visibility_index][level]
                    weight = self.fit(sighting, hypothesis.box) * ratio
                    total += weight
                    if weight > 0 and rng.random() * total < weight:
                        chosen = sighting
            if chosen is not None:
                self.assignments[chosen] = hypothesis

    def box_density(self, category, box):
        size, size_spread, aspect, aspect_spread = self.category_parameters[category][
            state.SIZE_MEAN :
        ]
        box_width, box_height = map(math.log, sides(box))
        to_scale = math.sqrt(3) / math.pi
        density = logistic((box_width + box_height) / 2 - size, to_scale * size_spread)
        density *= logistic(box_height - box_width - aspect, to_scale * aspect_spread)
        return density / math.prod(sides(self.photo_box))
