"""The prior over the lens that took a photo, as a mixture of Gaussians.

Focal lengths and the principal point are in lengths of the photo's longer side. A spread is a
standard deviation, and that of a focal length is of its logarithm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame


@dataclass(frozen=True)
class LensPrior:
    """What calibration takes from the camera prior."""

    focal_density: Callable[[Floats], Floats]  # up to a constant
    roll_spread: float  # radians


@dataclass(frozen=True)
class LensHypothesis:
    """One component of the prior."""

    weight: float
    log_focal: float
    focal_spread: float
    principal: complex
    principal_spread: float
    distortion_spread: float
    corner_spread_factor: float  # a factor on the corners' spreads


class _Focal(NamedTuple):
    weight: float
    log_focal: float
    spread: float


class _Optics(NamedTuple):
    weight: float
    principal_spread: float
    distortion_spread: float
    corner_spread_factor: float


FOCAL_STEP = 0.2
FOCAL_SPREAD = 0.6 * FOCAL_STEP  # so that neighbouring components overlap
LOG_FOCALS = np.arange(np.log(0.35), np.log(9), FOCAL_STEP)
TABLE_LOG_FOCALS = LOG_FOCALS[1:13]  # 0.43 to 3.9. Nobody photographs a table through the others.
OUTLIER_LENS_SHARE = 0.2  # of lenses that the camera prior does not foresee
_KNOWN_FOCAL_SPREAD = 1e-3
_KNOWN_PRINCIPAL_SPREAD = 1e-4

CAMERA_RATIOS = np.array([1, 5 / 4, 4 / 3, 3 / 2, 16 / 9])
_RATIO_TOLERANCE = 0.01
# A camera's sizes and those that people resize to have a side that is a multiple of one of these.
_ROUND_SIDES = (16, 20, 50)
# For a photo that has one of those ratios.
UNCROPPED_OPTICS = (
    # A whole photo, corrected by the camera.
    _Optics(weight=0.65, principal_spread=0.015, distortion_spread=0.04, corner_spread_factor=1),
    # The same, with corners that are rounded or hidden.
    _Optics(weight=0.2, principal_spread=0.015, distortion_spread=0.04, corner_spread_factor=3),
    # A crop, or a raw wide lens.
    _Optics(weight=0.15, principal_spread=0.05, distortion_spread=0.25, corner_spread_factor=1),
)
# For a photo of any other ratio.
CROPPED_OPTICS = (
    _Optics(weight=0.2, principal_spread=0.015, distortion_spread=0.04, corner_spread_factor=2),
    _Optics(weight=0.8, principal_spread=0.07, distortion_spread=0.1, corner_spread_factor=1.5),
)
# Only corners are sharp enough to tell those apart. Without them the lens is a pinhole. It is
# fitted as a crop's, and the case of a whole photo is derived from that fit.
PINHOLE = _Optics(weight=1, principal_spread=0.07, distortion_spread=1e-4, corner_spread_factor=1)
CENTRED_SPREAD = 0.012  # of the principal point of a whole photo
CENTRED_SHARE = 0.8  # of photos that have a camera's ratio
ODD_CENTRED_SHARE = 0.3  # of the others

EXIF_SPREAD = 0.04
# A crop can keep tags that look right. So these are the shares of photos with an EXIF focal length
# that are what they seem, that are cut from anywhere in a larger one, and whose tags mean nothing.
EXIF_CORRECT_SHARE = 0.75
EXIF_CROPPED_SHARE = 0.12
EXIF_WRONG_SHARE = 0.13
# A photo of a camera's ratio and of no round size was probably cut by hand, which tags do not show.
HAND_CUT_SHARE = 0.6
# Of the cropped: how many times longer the focal length is than the tags say. It is 1 where the
# tags gave the crop away, which still leaves its position unknown.
CROP_FACTORS = np.exp(np.arange(0, np.log(4), FOCAL_STEP))
MIN_CROP_SHIFT = 0.3  # the spread of the principal point
CROP_DISTORTION = 0.04


def lens_hypotheses(
    frame: Frame,
    prior: LensPrior,
    *,
    known_focal: float | None,
    known_principal: complex | None,
    exif_focal: float | None,
    has_corners: bool,
) -> list[LensHypothesis]:
    """Every likely focal length, paired with every kind of optics.

    The two focal lengths are given in pixels. The principal point is an image point of
    `model`.
    """
    log_focals = LOG_FOCALS if has_corners else TABLE_LOG_FOCALS
    if known_focal:
        focals = [_Focal(1.0, np.log(known_focal / frame.long_side), _KNOWN_FOCAL_SPREAD)]
    elif exif_focal:
        focals = _focal_grid(prior, log_focals, total_weight=EXIF_WRONG_SHARE)
        focals.append(_Focal(EXIF_CORRECT_SHARE, np.log(exif_focal / frame.long_side), EXIF_SPREAD))
    else:
        focals = _focal_grid(prior, log_focals, total_weight=1)

    all_optics: tuple[_Optics, ...] = (PINHOLE,)
    if has_corners:
        all_optics = UNCROPPED_OPTICS if _has_camera_ratio(frame) else CROPPED_OPTICS
    lenses = []
    for focal in focals:
        for optics in all_optics:
            lens = LensHypothesis(
                weight=focal.weight * optics.weight,
                log_focal=focal.log_focal,
                focal_spread=focal.spread,
                principal=0j if known_principal is None else known_principal,
                principal_spread=(
                    optics.principal_spread if known_principal is None else _KNOWN_PRINCIPAL_SPREAD
                ),
                distortion_spread=optics.distortion_spread,
                corner_spread_factor=optics.corner_spread_factor,
            )
            lenses.append(lens)
    if has_corners and exif_focal and not known_focal and known_principal is None:
        lenses += _cropped_lenses(exif_focal / frame.long_side)
    if has_corners and known_principal is None and _is_cut_by_hand(frame):
        lenses += _hand_cut_lenses(focals if known_focal else _focal_grid(prior, log_focals, 1))
    return lenses


def centred_share(frame: Frame) -> float:
    """The chance that the lens's axis meets the middle of a photo of this size."""
    return CENTRED_SHARE if _has_camera_ratio(frame) else ODD_CENTRED_SHARE


def _focal_grid(prior: LensPrior, log_focals: Floats, total_weight: float) -> list[_Focal]:
    """Components at these focal lengths, weighted by the camera prior, with room for outliers."""
    densities = prior.focal_density(np.exp(log_focals)) * np.exp(log_focals)  # of the logarithm
    foreseen = (1 - OUTLIER_LENS_SHARE) * densities / densities.sum()
    weights = (foreseen + OUTLIER_LENS_SHARE / len(log_focals)) * total_weight
    return [
        _Focal(weight, log_focal, FOCAL_SPREAD)
        for weight, log_focal in zip(weights, log_focals, strict=True)
    ]


def _has_camera_ratio(frame: Frame) -> bool:
    ratio = frame.long_side / min(frame.width, frame.height)
    return bool(np.abs(ratio / CAMERA_RATIOS - 1).min() < _RATIO_TOLERANCE)


def _is_cut_by_hand(frame: Frame) -> bool:
    """Whether a photo that has a camera's ratio is of a size that only a crop is likely to give."""
    sides = np.array([[frame.width], [frame.height]])
    return _has_camera_ratio(frame) and bool((sides % _ROUND_SIDES).all())


def _hand_cut_lenses(focals: list[_Focal]) -> list[LensHypothesis]:
    """Components for a crop from anywhere in a photo, of which nothing else is known."""
    return [
        LensHypothesis(
            weight=focal.weight * HAND_CUT_SHARE / (1 - HAND_CUT_SHARE),
            log_focal=focal.log_focal,
            focal_spread=focal.spread,
            principal=0j,
            principal_spread=MIN_CROP_SHIFT,
            distortion_spread=CROP_DISTORTION,
            corner_spread_factor=1,
        )
        for focal in focals
    ]


def _cropped_lenses(exif_focal: float) -> list[LensHypothesis]:
    """Components for a crop, which moves the centre. It is why corners may contradict EXIF."""
    return [
        LensHypothesis(
            weight=EXIF_CROPPED_SHARE / len(CROP_FACTORS),
            log_focal=np.log(exif_focal * factor),
            focal_spread=FOCAL_SPREAD,
            principal=0j,
            # The spread of a position that is uniform over the space that the crop leaves.
            principal_spread=max((factor - 1) / np.sqrt(12), MIN_CROP_SHIFT),
            distortion_spread=CROP_DISTORTION,
            corner_spread_factor=1,
        )
        for factor in CROP_FACTORS
    ]
