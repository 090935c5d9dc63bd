"""How well four corners give a rectangle's aspect, and how honest the ranges are.

    python benchmarks/calibration.py ../shared/planes

Prints each figure beside its goal, and exits with 1 if one is missed. The last lines are for
tables and cameras drawn from the priors, with two pixels of error at each corner.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from epviewer.geometry import polygons
from epviewer.geometry.camera import project_points
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.calibration import calibrate
from epviewer.geometry.plane.corners import check_corners
from epviewer.geometry.plane.evidence import CalibrationInput
from epviewer.geometry.plane.lines import find_lines
from epviewer.photos.decoder import read_photo
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.parameters import default_priors

# The pool tables whose edge from corner 1 to 2 is a short rail: it has no middle pocket.
SHORT_SIDE_FIRST = {"game1_clip1.png", "game2_clip1.png", "game4_clip1.png"}
ROUND_FRAME = Frame(1600, 1200)
HAND_CUT_FRAME = Frame(1603, 1202)  # a crop that was not resized afterwards has no round size


def outcome(calibration_input: CalibrationInput, truth: float) -> tuple[float, bool, bool]:
    """The aspect's relative error, whether it is marked reliable, and whether its range holds."""
    found = calibrate(calibration_input, default_priors().camera.lens_prior)
    low, high = found.aspect_range
    return abs(found.size[0] / found.size[1] / truth - 1), found.is_reliable, low <= truth <= high


def real_photos(planes: Path) -> tuple[np.ndarray, ...]:
    """With raw corners; with undistorted ones and the focal length; and the principal point.

    The last is with raw corners and the photo's lines, as the window has them.
    """
    raw = []
    ideal = []
    centred = []
    with_lines = []
    for folder in (planes / "opencv_chessboard", planes / "pool_tables"):
        content = json.loads((folder / "corners.json").read_bytes())
        aspect = content.get("aspect") or content["aspect_nominal"]
        for name, entry in content["images"].items():
            photo = read_photo(folder / name)
            frame = photo.frame
            corners = np.array(entry["quad"]) + 0.5
            if "quad_undistorted" in entry:
                matrix = np.array(content["camera_matrix"])
                calibration_input = CalibrationInput(
                    frame, np.array(entry["quad_undistorted"]) + 0.5, focal=matrix[0, 0]
                )
                ideal.append(outcome(calibration_input, aspect))
                centred.append(
                    outcome(replace(calibration_input, principal=matrix[:2, 2] + 0.5), aspect)
                )
            truth = 1 / aspect if name in SHORT_SIDE_FIRST else aspect
            raw.append(outcome(CalibrationInput(frame, corners), truth))
            lines = find_lines(photo.pixels)
            with_lines.append(outcome(CalibrationInput(frame, corners, lines=lines), truth))
    return np.array(raw), np.array(ideal), np.array(centred), np.array(with_lines)


def random_tables(
    frame: Frame, cropped: bool, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, float, float]]:
    """Without end: the corners of a table that is in view, its aspect, and the focal length."""
    priors = default_priors()
    while True:
        parameters = priors.camera.sample(rng, 1)[0]
        if not cropped:
            parameters[-2:] = rng.normal(0.5, 0.01, 2)
        camera = camera_from_parameters(parameters, np.array([0, 0, frame.width, frame.height]))
        length, width = priors.table.sample(rng, 1)[0]
        top = polygons.rectangle(length, width)
        homography = camera.homography()
        corners = project_points(homography, top) + rng.normal(0, 2, (4, 2))
        in_front = (top @ homography[2, :2] + homography[2, 2] > 0).all()
        if in_front and (np.abs(corners - (800, 600)) < (1100, 850)).all() and are_sound(corners):
            yield corners, length / width, camera.focal


def are_sound(corners: np.ndarray) -> bool:
    try:
        check_corners(corners)
    except ValueError:
        return False
    return True


def simulated(count: int, cropped: bool, rng: np.random.Generator) -> np.ndarray:
    frame = Frame(1600, 1150 if cropped else 1200)
    tables = islice(random_tables(frame, cropped, rng), count)
    return np.array(
        [outcome(CalibrationInput(frame, corners), aspect) for corners, aspect, _ in tables]
    )


def simulated_with_exif(
    count: int, crop: str, rng: np.random.Generator, frame: Frame = ROUND_FRAME
) -> np.ndarray:
    """A crop keeps the camera's ratio, and its tags give a focal length 1.5 to 3 times short."""
    size = np.array([frame.width, frame.height])
    tables = random_tables(frame, False, rng)
    outcomes = []
    while len(outcomes) < count:
        corners, aspect, focal = next(tables)
        factor = 1 if crop == "no crop" else rng.uniform(1.5, 3)
        if crop == "a crop from anywhere":
            shift = rng.uniform(-1, 1, 2) * (factor - 1) * size / 2
            corners = project_points(looking_aside(focal, size / 2, shift), corners)
        exif_focal = focal / factor * rng.lognormal(0, 0.02)
        if exif_focal > frame.long_side / 2 and are_sound(corners):
            outcomes.append(
                outcome(CalibrationInput(frame, corners, exif_focal=exif_focal), aspect)
            )
    return np.array(outcomes)


def looking_aside(focal: float, centre: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """From a photo to one of the same view, cut from a camera whose axis is `shift` pixels off."""
    rotation, _ = Rotation.align_vectors([*-shift, focal], [0, 0, 1])
    before, after = (
        np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]]) for x, y in (centre, centre + shift)
    )
    return after @ rotation.as_matrix() @ np.linalg.inv(before)


def summary(outcomes: np.ndarray) -> str:
    errors, reliable, held = outcomes.T
    return (
        f"{held.mean():.0%} of ranges hold, {reliable.mean():.0%} reliable, "
        f"{(errors * reliable > 0.1).sum()} of those 10% off"
    )


def main() -> int:
    from goals import Goals  # here, since the tests load this file from another folder

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("planes", type=Path)
    raw, ideal, centred, with_lines = real_photos(parser.parse_args().planes)
    errors, reliable, held = raw.T
    goals = Goals()
    goals.at_most("worst error, focal length given", ideal[:, 0].max(), 0.02)
    goals.at_most("worst error, principal point given too", centred[:, 0].max(), 0.02)
    goals.at_least(f"reliable, of {len(raw)}", reliable.sum(), 10)
    goals.at_most("worst error of the reliable", (errors * reliable).max(), 0.1)
    goals.at_least("ranges that hold the truth", held.sum(), 19)
    print(f"with the photos' lines: {summary(with_lines)}")
    for cropped in (False, True):
        outcomes = simulated(300, cropped, np.random.default_rng(0))
        print(f"simulated, {'cropped' if cropped else 'whole'}: {summary(outcomes)}")
    for crop in ("no crop", "a crop from the middle", "a crop from anywhere"):
        outcomes = simulated_with_exif(300, crop, np.random.default_rng(0))
        print(f"simulated, EXIF and {crop}: {summary(outcomes)}")
    rng = np.random.default_rng(0)
    outcomes = simulated_with_exif(300, "a crop from anywhere", rng, HAND_CUT_FRAME)
    print(f"the same, not resized to a round size: {summary(outcomes)}")
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
