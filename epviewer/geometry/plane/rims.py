"""Ellipses that are the images of circles on the table, and their term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane import model
from epviewer.geometry.plane.evidence import SeenObject
from epviewer.geometry.plane.model import DISTORTION, MIN_LENGTH, RIM_THICKNESS, VIEW
from epviewer.geometry.plane.terms import MixtureTerm, Term, peak_density, shared_weights

RIM_POINTS = 8
STRAY_OVALITY_DENSITY = 1.0
# Seen at a slant, a plate's foot or the stack under it fattens its outline. In radii:
USUAL_THICKNESS = 0.025
THICKNESS_SPREAD = 0.025  # from photo to photo
_MINOR_SPREAD = 0.012  # from plate to plate
_UNDERSIDE_FLATNESS = (0.3, 0.6)  # ratios of the axes, between which an underside goes out of sight
_CLEAN_SPREAD = 0.03  # of a rim that nothing hides
_REDUNDANCY = 0.25
_UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(RIM_POINTS) / RIM_POINTS)


class Rim(NamedTuple):
    ellipse: Ellipse  # in pixels
    spread: float  # of the logarithm of the ratio of its axes
    has_underside: bool = False  # whether it goes round all of a plate, and not only its rim


@dataclass(frozen=True, eq=False)
class ImageRims:
    """Image points evenly spaced round each of some ellipses, all in one flat array."""

    points: Floats
    swellings: Floats  # how far a RIM_THICKNESS of 1 would have moved each point

    @classmethod
    def of(cls, rims: Sequence[Rim], frame: Frame) -> Self:
        pixels = np.reshape([rim.ellipse.rim_points(RIM_POINTS) for rim in rims], (-1, 2))
        swellings = np.outer([_swelling(rim) for rim in rims], _UNIT_CIRCLE.imag)
        return cls(model.to_image_points(pixels, frame), swellings.ravel() / frame.long_side)

    def rectify(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Each rim's radius on the plane, and how oval it is there. Both have shape (..., rims).

        The ovality is complex. Its modulus is about the logarithm of the ratio of the axes.
        """
        points = self.points - parameters[..., RIM_THICKNESS, None] * self.swellings
        on_plane = model.image_to_plane(parameters, model.undistort(parameters, points))
        rims = on_plane.reshape(*parameters.shape[:-1], -1, RIM_POINTS)
        # An ellipse is the sum of two opposite circular motions, and a circle lacks the second.
        forward = rims @ (_UNIT_CIRCLE.conj() / RIM_POINTS)
        backward = rims @ (_UNIT_CIRCLE / RIM_POINTS)
        radii = np.abs(forward) + MIN_LENGTH
        return radii, 2 * backward * forward / radii**2


def plate_rims(plates: Sequence[SeenObject]) -> list[Rim]:
    """The rims of those plates that have one."""
    return [
        Rim(plate.rim, plate.rim_spread, has_underside=plate.outline is not None)
        for plate in plates
        if plate.rim
    ]


def rim_term(rims: Sequence[Rim], chances: Floats, frame: Frame) -> Term:
    """Each ellipse is the image of a circle, with its chance."""
    image_rims = ImageRims.of(rims, frame)
    majors = np.array([rim.ellipse.major for rim in rims])
    minors = np.array([rim.ellipse.minor for rim in rims])
    minor_spreads = np.hypot(model.CLICK_SPREAD * frame.long_side / 2, _MINOR_SPREAD * majors)
    spreads = np.hypot([rim.spread for rim in rims], minor_spreads / minors)

    def errors(parameters: Floats) -> Floats:
        ovality = image_rims.rectify(parameters)[1][..., None, :] / spreads
        return np.stack([ovality.real, ovality.imag], axis=-3)

    return MixtureTerm(
        columns=(*VIEW, DISTORTION, RIM_THICKNESS),
        errors=errors,
        peaks=peak_density(spreads, spreads) / STRAY_OVALITY_DENSITY,
        mixes=chances[None, None],
        weights=shared_weights(len(rims), _REDUNDANCY),
    )


def _swelling(rim: Rim) -> complex:
    """The pixels by which a RIM_THICKNESS of 1 lengthens the minor radius, along that radius."""
    if not rim.has_underside:
        return 0j
    ellipse = rim.ellipse
    flatness = min(ellipse.minor / ellipse.major, 1)
    underside = np.interp(flatness, _UNDERSIDE_FLATNESS, (1, 0)) * ellipse.major
    # A rim is unsure because napkins or food rise over it, and on one table they all do so alike.
    clutter = max(rim.spread / _CLEAN_SPREAD - 1, 0) * ellipse.minor * np.sqrt(1 - flatness**2)
    return complex((underside + clutter) * 1j * np.exp(1j * ellipse.angle))
