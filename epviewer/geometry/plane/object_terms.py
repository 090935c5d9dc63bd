"""The terms for objects' boxes: plates are round, and everything has roughly a known size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane import model
from epviewer.geometry.plane.evidence import ObjectKind, SeenObject
from epviewer.geometry.plane.model import (
    KIND_BIASES,
    LOG_FOCAL,
    LOG_HEIGHT,
    MIN_DESCENT,
    MIN_LENGTH,
    VIEW,
)
from epviewer.geometry.plane.rims import STRAY_OVALITY_DENSITY
from epviewer.geometry.plane.terms import MixtureTerm, Term, peak_density, shared_weights

STRAY_SIZE_DENSITY = 0.3  # of the logarithm of the size of something that was mistaken
MAX_CHANCE = 0.96  # that a sure object is what it seems, in full view and on the table
# Of the logarithm of a size. One photo's objects of a kind share the first part.
LENGTH_BIAS_SPREAD = 0.12
HEIGHT_BIAS_SPREAD = 0.25
_LENGTH_SPREAD_FACTOR = 1.1  # on a kind's `size_spread`
_HEIGHT_SPREAD_FACTOR = 1.3
_FLAT_SPREAD_FACTOR = 1.5

_BOX_ROUNDNESS_SPREAD = 0.1
_BOX_THICKNESS = 0.04  # the error in a box's height from what lies on the plate, in widths
_REDUNDANCY = 0.25
_MIN_DEPTH_SHARE = 0.3  # of the depth of an object's base, that its middle keeps


@dataclass(frozen=True, eq=False)
class ImageBoxes:
    """Boxes in `model`'s image points."""

    centres: Floats
    sides: Floats  # width + i height

    @classmethod
    def of(cls, objects: Sequence[SeenObject], frame: Frame) -> "ImageBoxes":
        corners = np.reshape([seen.box for seen in objects], (-1, 4))
        return cls(
            centres=model.to_image_points(boxes.centres(corners), frame),
            sides=boxes.sides(corners) @ [1, 1j] / frame.long_side,
        )


def chances_of(objects: Sequence[SeenObject]) -> Floats:
    """The chance that each object is evidence at all."""
    return np.array([MAX_CHANCE * seen.probability for seen in objects], float)


def disc_sides(parameters: Floats, centres: Floats) -> Floats:
    """The sides of the boxes of small discs at image points, for a diameter of 1 on the plane."""
    rays = model.rays_through(parameters, centres)
    level, _ = _extents(parameters, rays)
    nearness = np.maximum(model.descents(parameters, rays), MIN_DESCENT)
    return np.asarray(level * nearness * np.exp(parameters[..., LOG_FOCAL, None]))


def plate_box_term(plates: Sequence[SeenObject], frame: Frame) -> Term:
    """Each box is that of a disc, which says how steeply it is seen."""
    seen = ImageBoxes.of(plates, frame)
    flatness = seen.sides.imag / seen.sides.real
    spreads = np.hypot(_BOX_ROUNDNESS_SPREAD, _BOX_THICKNESS / flatness)

    def errors(parameters: Floats) -> Floats:
        sides = disc_sides(parameters, seen.centres)
        log_ratios = np.log(sides.imag / sides.real / flatness)
        return np.asarray((log_ratios / spreads)[..., None, None, :])

    return MixtureTerm(
        columns=VIEW,
        errors=errors,
        peaks=peak_density(spreads) / STRAY_OVALITY_DENSITY,
        mixes=chances_of(plates)[None, None],
        weights=shared_weights(len(plates), _REDUNDANCY),
    )


def size_terms(objects: Sequence[SeenObject], frame: Frame) -> list[Term]:
    """A term for the sizes of each of the commonest kinds among objects that are no plates."""
    by_kind: dict[tuple[float, ...], list[SeenObject]] = {}
    for seen in objects:
        kind = seen.kind
        by_kind.setdefault((kind.length, kind.width, kind.height, kind.upright), []).append(seen)
    terms = []
    commonest = sorted(by_kind.values(), key=len, reverse=True)
    for group, biases in zip(commonest, KIND_BIASES, strict=False):
        make_term = _upright_size_term if group[0].kind.upright else _flat_size_term
        terms.append(
            make_term(group[0].kind, ImageBoxes.of(group, frame), chances_of(group), biases)
        )
    return terms


def _upright_size_term(
    kind: ObjectKind, seen: ImageBoxes, chances: Floats, biases: tuple[int, int]
) -> Term:
    """Each box is that of a cylinder of about the kind's width and height."""
    width_spread = _LENGTH_SPREAD_FACTOR * kind.size_spread
    height_spread = _HEIGHT_SPREAD_FACTOR * kind.size_spread

    def errors(parameters: Floats) -> Floats:
        log_camera_height = parameters[..., LOG_HEIGHT, None]
        diameter = np.exp(parameters[..., biases[0], None] - log_camera_height)
        diameter = diameter * (kind.length + kind.width) / 2
        height = np.exp(parameters[..., biases[1], None] - log_camera_height) * kind.height
        sides = _cylinder_sides(parameters, seen, diameter, height)
        width_errors = np.log(sides.real / seen.sides.real) / width_spread
        height_errors = np.log(sides.imag / seen.sides.imag) / height_spread
        return np.stack([width_errors, height_errors], axis=-2)[..., None, :]

    return MixtureTerm(
        columns=(*VIEW, LOG_HEIGHT, *biases),
        errors=errors,
        peaks=peak_density(width_spread, height_spread) / STRAY_SIZE_DENSITY**2,
        mixes=chances[None, None],
        weights=shared_weights(len(chances), _REDUNDANCY),
    )


def _flat_size_term(
    kind: ObjectKind, seen: ImageBoxes, chances: Floats, biases: tuple[int, int]
) -> Term:
    """Each object lies along one diagonal of its box, and has about the kind's length."""
    half_diagonals = np.array([seen.sides, seen.sides.conj()]) / 2
    ends = np.array([seen.centres - half_diagonals, seen.centres + half_diagonals])
    diagonal = np.hypot(kind.length, kind.width)
    spread = _FLAT_SPREAD_FACTOR * kind.size_spread

    def errors(parameters: Floats) -> Floats:
        on_plane = model.image_to_plane(parameters, ends.ravel())
        on_plane = on_plane.reshape(*parameters.shape[:-1], *ends.shape)
        lengths = np.abs(np.diff(on_plane, axis=-3)) + MIN_LENGTH
        log_scale = parameters[..., LOG_HEIGHT] - parameters[..., biases[0]]
        return np.asarray((np.log(lengths / diagonal) + log_scale[..., None, None, None]) / spread)

    return MixtureTerm(
        columns=(*VIEW, LOG_HEIGHT, biases[0]),
        errors=errors,
        peaks=peak_density(spread) / STRAY_SIZE_DENSITY,
        mixes=np.array([[chances, chances]]) / 2,
        weights=shared_weights(len(chances), _REDUNDANCY),
    )


def _extents(parameters: Floats, rays: Floats) -> tuple[Floats, Floats]:
    """At a depth of 1 on these rays: the box of a level disc, and the image of a step down.

    Both are for a size of 1 and a focal length of 1.
    """
    across, along = model.plane_normal(parameters)
    down = across - along * rays
    level_width = np.sqrt(np.maximum(1 + rays.real**2 - down.real**2, MIN_DESCENT**2))
    level_height = np.sqrt(np.maximum(1 + rays.imag**2 - down.imag**2, MIN_DESCENT**2))
    return np.asarray(level_width + 1j * level_height), down


def _cylinder_sides(
    parameters: Floats, seen: ImageBoxes, diameter: Floats, height: Floats
) -> Floats:
    """The sides of the boxes of cylinders that stand where these boxes are."""
    level, down = _extents(parameters, model.rays_through(parameters, seen.centres))
    widths = diameter * level.real + height * np.abs(down.real)
    heights = diameter * level.imag + height * np.abs(down.imag)
    # The base is off the box's centre by the part of the box that the cylinder's height fills.
    to_base = seen.sides.real * down.real / widths + 1j * seen.sides.imag * down.imag / heights
    base_rays = model.rays_through(parameters, seen.centres + to_base * height / 2)
    base_depths = 1 / np.maximum(model.descents(parameters, base_rays), MIN_DESCENT)
    _, along = model.plane_normal(parameters)
    depths = np.maximum(base_depths - along * height / 2, _MIN_DEPTH_SHARE * base_depths)
    return np.asarray((widths + 1j * heights) * np.exp(parameters[..., LOG_FOCAL, None]) / depths)
