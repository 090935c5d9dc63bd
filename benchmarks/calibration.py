"""How well four corners give a rectangle's aspect, and how honest the ranges are.

    python benchmarks/calibration.py ../shared/planes

Prints each figure beside its goal, and exits with 1 if one is missed. The last lines are for
tables and cameras drawn from the priors, with two pixels of error at each corner.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.calibration import Marks, calibrate, check_corners
from epviewer.geometry.camera import transform
from epviewer.geometry.frame import Frame
from epviewer.priors.camera import camera_from
from epviewer.priors.parameters import shipped_priors
from epviewer.scene.photo import read_header

# The pool tables whose edge from corner 1 to 2 is a short rail: it has no middle pocket.
SHORT_SIDE_FIRST = {"game1_clip1.png", "game2_clip1.png", "game4_clip1.png"}


def outcome(marks: Marks, truth: float) -> tuple[float, bool, bool]:
    """The aspect's relative error, whether it is marked reliable, and whether its range holds."""
    found = calibrate(marks, shipped_priors().camera.lens)
    low, high = found.aspect_range
    return abs(found.size[0] / found.size[1] / truth - 1), found.reliable, low <= truth <= high


def real_photos(planes: Path) -> tuple[np.ndarray, ...]:
    """With raw corners; with undistorted ones and the focal length; and the principal point."""
    raw, ideal, centred = [], [], []
    for folder in (planes / "opencv_chessboard", planes / "pool_tables"):
        facts = json.loads((folder / "corners.json").read_bytes())
        aspect = facts.get("aspect") or facts["aspect_nominal"]
        for name, entry in facts["images"].items():
            frame, corners = read_header(folder / name).frame, np.array(entry["quad"]) + 0.5
            if "quad_undistorted" in entry:
                matrix = np.array(facts["camera_matrix"])
                marks = Marks(frame, np.array(entry["quad_undistorted"]) + 0.5, focal=matrix[0, 0])
                ideal.append(outcome(marks, aspect))
                centred.append(outcome(replace(marks, principal=matrix[:2, 2] + 0.5), aspect))
            truth = 1 / aspect if name in SHORT_SIDE_FIRST else aspect
            raw.append(outcome(Marks(frame, corners), truth))
    return np.array(raw), np.array(ideal), np.array(centred)


def simulated(count: int, cropped: bool, rng: np.random.Generator) -> np.ndarray:
    priors, frame, outcomes = shipped_priors(), Frame(1600, 1150 if cropped else 1200), []
    while len(outcomes) < count:
        parameters = priors.camera.sample(rng, 1)[0]
        if not cropped:
            parameters[-2:] = rng.normal(0.5, 0.01, 2)
        camera = camera_from(parameters, np.array([0, 0, frame.width, frame.height]))
        length, width = priors.table.sample(rng, 1)[0]
        top, homography = polygons.rectangle(length, width), camera.homography()
        corners = transform(homography, top) + rng.normal(0, 2, (4, 2))
        in_front = (top @ homography[2, :2] + homography[2, 2] > 0).all()
        if in_front and (np.abs(corners - (800, 600)) < (1100, 850)).all():
            try:
                check_corners(corners)
            except ValueError:
                continue
            outcomes.append(outcome(Marks(frame, corners), length / width))
    return np.array(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("planes", type=Path)
    raw, ideal, centred = real_photos(parser.parse_args().planes)
    errors, reliable, held = raw.T
    figures = [
        ("worst error, focal length given", ideal[:, 0].max(), "at most", 0.02),
        ("worst error, principal point given too", centred[:, 0].max(), "at most", 0.02),
        (f"reliable, of {len(raw)}", reliable.sum(), "at least", 10),
        ("worst error of the reliable", (errors * reliable).max(), "at most", 0.1),
        ("ranges that hold the truth", held.sum(), "at least", 19),
    ]
    missed = 0
    for name, value, words, goal in figures:
        met = value <= goal if words == "at most" else value >= goal
        missed += not met
        print(f"{'met   ' if met else 'MISSED'} {name}: {value:.3g}, {words} {goal}")
    for cropped in (False, True):
        errors, reliable, held = simulated(300, cropped, np.random.default_rng(0)).T
        print(
            f"simulated, {'cropped' if cropped else 'whole'}: {held.mean():.0%} of ranges hold,",
            f"{reliable.mean():.0%} reliable, {(errors * reliable > 0.1).sum()} of those 10% off",
        )
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
