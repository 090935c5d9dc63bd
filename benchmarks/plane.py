"""How well each kind of evidence gives the plane of a laid table, and how honest the result is.

    python benchmarks/plane.py

Simulates what detectors would report, with noise and mistakes, of tables laid with matching sets.
Cameras come from the prior, and one in ten looks straight down. Nothing is rendered.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely

from epviewer.geometry import boxes, polygons
from epviewer.geometry.camera import Camera, back_project, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.calibration import Calibration, calibrate
from epviewer.geometry.plane.evidence import CalibrationInput, SeenObject, SeenTop
from epviewer.geometry.plane.lines import PhotoLines
from epviewer.geometry.solids import Solid, are_in_front
from epviewer.priors.camera import camera_from_parameters
from epviewer.priors.parameters import default_priors

FRAME = Frame(1600, 1200)
VIEW = np.array([0.0, 0.0, FRAME.width, FRAME.height])
PLATE, _, GLASS, _ = default_priors().categories
TABLE_COUNT = 60


@dataclass(frozen=True)
class SimulatedPhoto:
    camera: Camera
    places: np.ndarray  # of the objects in view, in metres
    evidence: CalibrationInput


def random_camera(rng: np.random.Generator) -> Camera:
    while True:
        camera = camera_from_parameters(default_priors().camera.sample(rng, 1)[0], VIEW)
        camera = replace(camera, principal=tuple(rng.normal((800, 600), 20)))
        if rng.random() < 0.1:
            return replace(camera, position=(0, 0, rng.uniform(0.9, 1.6)), pitch=np.pi / 2)
        if camera.position[2] > 0.25 and 0.1 < camera.pitch < np.pi / 2:
            return camera


def is_in_view(solid: Solid, camera: Camera) -> bool:
    if not are_in_front(np.array([solid.as_row]), camera.matrix).all():
        return False
    box = solid.box(camera)
    return bool((box[:2] > 0).all() and (box[2:] < VIEW[2:]).all())


def see_plate(solid: Solid, camera: Camera, rng: np.random.Generator) -> SeenObject:
    """One plate in ten gets the ellipse of something else."""
    rim = solid.projected_faces(camera)[1]
    spread = 0.3 if rng.random() < 0.1 else 0.015
    stretch = np.eye(2) + rng.normal(0, spread, (2, 2))
    centre = np.array([rim.x, rim.y])
    rim = Ellipse.fit(centre + (rim.rim_points() - centre) @ stretch)
    return SeenObject(PLATE, rim.box, probability=0.9, rim=rim)


def see_glass(solid: Solid, camera: Camera, rng: np.random.Generator) -> SeenObject:
    outline = solid.silhouette(camera)
    outline = outline + rng.normal(0, 2, outline.shape)
    return SeenObject(GLASS, boxes.bounding_box(outline), probability=0.9, outline=outline)


def see_lines(camera: Camera, rng: np.random.Generator) -> PhotoLines:
    """Lines of a room that need not be square to the table, among as many or more strays."""
    turn = rng.choice([0, rng.uniform(0, np.pi)])
    directions = np.array(
        [[0, 0, 1], [np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0]]
    )
    count = 100
    middles = rng.uniform(0, VIEW[2:], (count, 2))
    vanishing = directions[rng.integers(3, size=count)] @ camera.matrix[:, :3].T
    angles = np.angle((vanishing[:, :2] - vanishing[:, 2:] * middles) @ [1, 1j])
    is_stray = rng.random(count) < rng.uniform(0.5, 1)
    angles += np.where(is_stray, rng.uniform(0, np.pi, count), rng.normal(0, 0.02, count))
    halves = rng.uniform(25, 100, (count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return PhotoLines(FRAME, np.stack([middles - halves, middles + halves], axis=1))


def see_top(length: float, width: float, camera: Camera, rng: np.random.Generator) -> SeenTop:
    rim = shapely.LinearRing(polygons.rectangle(length, width)).segmentize(0.01)
    points = shapely.get_coordinates(rim)
    homography = camera.homography()
    points = points[points @ homography[2, :2] + homography[2, 2] > 0.01]
    hull = shapely.MultiPoint(project_points(homography, points)).convex_hull
    outline = shapely.get_coordinates(hull.intersection(shapely.box(*VIEW)).simplify(0.5))[:-1]
    middles = (outline + np.roll(outline, -1, axis=0)) / 2
    is_inside = ((middles > 1) & (middles < VIEW[2:] - 1)).all(axis=1)
    return SeenTop(outline + rng.normal(0, 4, outline.shape), is_real_edge=is_inside)


def simulate_photo(rng: np.random.Generator) -> SimulatedPhoto:
    """A table with a dinner plate, a glass and perhaps a bread plate at each seat."""
    while True:
        camera = random_camera(rng)
        length, width = rng.uniform((1.2, 0.75), (2.4, 1.1))
        dinner, bread, glass = np.array([0.135, 0.078, 0.04]) * rng.lognormal(0, (0.05, 0.06, 0.1))
        glass_height = rng.uniform(0.1, 0.21)
        has_bread_plates = rng.random() < 0.5
        plates = []
        glasses = []
        for side in (-1, 1):
            y = side * (width / 2 - 0.17)
            for x in np.arange(0.3, length - 0.2, 0.6) - length / 2:
                plates.append(Solid(Ellipse(x, y, dinner, dinner), 0.02))
                if has_bread_plates:
                    plates.append(Solid(Ellipse(x + side * 0.24, y, bread, bread), 0.015))
                base = Ellipse(x - side * 0.15, y - side * 0.17, glass, glass)
                glasses.append(Solid(base, glass_height))
        plates = [plate for plate in plates if is_in_view(plate, camera)]
        glasses = [glass for glass in glasses if is_in_view(glass, camera)]
        if plates and len(plates) + len(glasses) >= 3:
            break
    objects = [see_plate(plate, camera, rng) for plate in plates]
    objects += [see_glass(glass, camera, rng) for glass in glasses]
    evidence = CalibrationInput(
        FRAME,
        lines=see_lines(camera, rng),
        top=see_top(length, width, camera, rng),
        objects=objects,
    )
    places = np.array([(solid.base.x, solid.base.y) for solid in plates + glasses])
    return SimulatedPhoto(camera, places, evidence)


def measure(photo: SimulatedPhoto, found: Calibration) -> tuple[float, ...]:
    """The errors of tilt, shape and length, whether it is marked reliable, and two checks.

    Those are whether the longest distance is in its range, and the proportions within 10%.
    """
    cosine = found.camera.axes[:, 2] @ photo.camera.axes[:, 2]
    pixels = project_points(photo.camera.homography(), photo.places)
    first, second = np.triu_indices(len(pixels), 1)
    true, measured = (
        np.linalg.norm(points[first] - points[second], axis=1)
        for points in (photo.places, back_project(found.homography, pixels))
    )
    ratios = np.nan_to_num(measured / true, nan=10)
    shape_errors = np.abs(ratios / np.median(ratios) - 1)
    longest = true.argmax()
    low, high = ratios[longest] * found.length_uncertainty(
        pixels[[first[longest], second[longest]]]
    )
    return (
        np.degrees(np.arccos(min(cosine, 1))),
        np.median(shape_errors),
        np.median(np.abs(ratios - 1)),
        found.is_reliable,
        low <= 1 <= high,
        np.quantile(shape_errors, 0.9) <= 0.1,
    )


def boxes_only(evidence: CalibrationInput) -> CalibrationInput:
    objects = [replace(seen, rim=None, outline=None) for seen in evidence.objects]
    return CalibrationInput(FRAME, objects=objects)


SELECTIONS: dict[str, Callable[[CalibrationInput], CalibrationInput]] = {
    "nothing": lambda _: CalibrationInput(FRAME),
    "boxes": boxes_only,
    "lines": lambda evidence: CalibrationInput(FRAME, lines=evidence.lines),
    "rims and outlines": lambda evidence: CalibrationInput(FRAME, objects=evidence.objects),
    "all": lambda evidence: evidence,
}


def main() -> None:
    rng = np.random.default_rng(0)
    photos = [simulate_photo(rng) for _ in range(TABLE_COUNT)]
    lens_prior = default_priors().camera.lens_prior
    for name, select in SELECTIONS.items():
        start = time.process_time()
        found = [calibrate(select(photo.evidence), lens_prior) for photo in photos]
        milliseconds = 1000 * (time.process_time() - start) / TABLE_COUNT
        rows = np.array([measure(*pair) for pair in zip(photos, found, strict=True)])
        tilt, shape, length = np.median(rows[:, :3], axis=0)
        is_reliable, is_in_range, is_right = rows[:, 3:].T.astype(bool)
        print(
            f"{name}: tilt {tilt:.1f}°, shape {shape:.1%}, length {length:.1%}; "
            f"{is_reliable.sum()} of {TABLE_COUNT} reliable, "
            f"{(is_reliable & ~is_right).sum()} of those 10% off; "
            f"{is_in_range.mean():.0%} of ranges hold; {milliseconds:.0f} ms"
        )


if __name__ == "__main__":
    main()
