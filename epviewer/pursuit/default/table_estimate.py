"""A pursuit's table: its top, its plane, and draws of both from their uncertainty."""

from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry import annocells, boxes, polygons, regions
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import project_points
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.calibration import calibrate
from epviewer.geometry.plane.evidence import CalibrationInput, SeenObject, SeenTop
from epviewer.inference.scene.placing import CategorySizes, place_boxes
from epviewer.inference.scene.views import (
    TableView,
    plausible_cameras,
    view_by_other_camera,
    view_of_table,
)
from epviewer.inference.table_top.finder import TopClues, TopFinder
from epviewer.inference.table_top.placing import place_top
from epviewer.inference.table_top.probe import shipped_probe
from epviewer.inference.table_top.records import TableObjects, TableSightings, TopOutline
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.default.photo_evidence import PhotoEvidence
from epviewer.pursuit.default.sighted_objects import SightedObjects
from epviewer.records.answers import Answers
from epviewer.records.table import DetectedTable, KnownTable, TablePlane

VIEW_COUNT = 8
CAMERA_DRAWS = 12  # since some are turned down
MIN_WITNESS_PROBABILITY = 0.3  # of being real, for an object to have a say on the table
# The table is estimated again once this share of its witnesses is new or gone.
REFIT_SHARE = 0.25
SAME_WITNESS_IOU = 0.7
LAST_COARSE_LEVEL = 1  # a closer patch takes any surface for a table
SCALE_SPREAD = 0.3  # of one object's say on the logarithm of a stored table's scale


@dataclass(frozen=True, eq=False)
class TableEstimate:
    """A table that was found or stored."""

    table: DetectedTable
    views: list[TableView]  # the likeliest first
    witness_boxes: Floats  # of the objects that it was estimated from, in the unit square


class TableEstimator:
    """Estimates one photo's table, and does so again as more objects are found on it."""

    def __init__(
        self,
        priors: PriorParameters,
        frame: Frame,
        evidence: PhotoEvidence | None,
        known: KnownTable | None,
        exif_focal: float | None,
    ) -> None:
        """With no `evidence`, it has only the boxes to go by. A `known` table is not looked for."""
        self._priors = priors
        self._frame = frame
        self._evidence = evidence
        self._known = known
        self._exif_focal = exif_focal
        self._top_finder: TopFinder | None = None

    def estimate(
        self,
        answers: Answers,
        objects: SightedObjects,
        probabilities: Floats,
        earlier: TableEstimate | None,
        rng: np.random.Generator,
    ) -> TableEstimate | None:
        """The table, or None if none is seen. The `earlier` one stays if little has changed."""
        rows = np.flatnonzero(probabilities >= MIN_WITNESS_PROBABILITY)
        witnesses = objects.select(rows)
        if earlier and _are_much_the_same(earlier.witness_boxes, witnesses.summary.boxes):
            return earlier
        if self._known:
            return self._stored_table(self._known, witnesses, rng)
        if len(answers.cells) == 0:
            return None
        return self._search(answers, witnesses, probabilities[rows], rng)

    def _search(
        self,
        answers: Answers,
        witnesses: SightedObjects,
        probabilities: Floats,
        rng: np.random.Generator,
    ) -> TableEstimate | None:
        frame = self._frame
        sizes = CategorySizes.of(self._priors.categories, witnesses.summary.categories)
        are_plates = [one.is_plate for one in self._priors.categories]
        table_objects = TableObjects(
            boxes=frame.to_pixels(witnesses.summary.boxes),
            probabilities=probabilities,
            is_upright=sizes.are_upright,
            is_plate=np.array(are_plates)[witnesses.summary.categories],
        )
        top = self._find_top(answers, table_objects)
        if top is None:
            return None

        given = CalibrationInput(
            frame=frame,
            lines=self._evidence.lines if self._evidence else None,
            top=SeenTop(outline=top.vertices, is_real_edge=top.is_real_edge, is_sure=top.is_sure),
            objects=self._seen_objects(witnesses, table_objects, top),
            exif_focal=self._exif_focal,
        )
        calibration = calibrate(given, self._priors.camera.lens_prior)
        placed = place_top(top, calibration.homography, frame, table_objects, self._priors.table)
        if placed is None:
            return None

        best_view = view_of_table(
            calibration.camera, placed.shape, placed.centre, placed.angle, frame
        )
        marks = np.array([boxes.centres(one.box) for one in given.objects] or [calibration.anchor])
        drawn_cameras = calibration.draw_cameras(rng, CAMERA_DRAWS)
        other_cameras = plausible_cameras(drawn_cameras, calibration.camera, marks)[
            : VIEW_COUNT - 1
        ]
        other_views = [view_by_other_camera(best_view, camera, frame) for camera in other_cameras]
        table = DetectedTable(
            outline=frame.to_unit(placed.outline),
            size=None,
            is_sure=top.is_sure,
            corners=None if placed.shape.round else frame.to_unit(placed.corners),
            plane=TablePlane(
                homography=calibration.homography,
                focal=calibration.focal,
                is_reliable=calibration.is_reliable,
            ),
            edges=frame.to_unit(top.edges[top.is_real_edge]),
            is_round=placed.shape.round,
        )
        return TableEstimate(table, [best_view, *other_views], witnesses.summary.boxes)

    def _find_top(self, answers: Answers, objects: TableObjects) -> TopOutline | None:
        if self._top_finder is None:
            self._top_finder = TopFinder(self._frame, self._top_clues())
        assert answers.sightings
        tables = answers.sightings.select(
            answers.sightings.categories == len(self._priors.categories)
        )
        levels = annocells.LEVELS[answers.cells]
        tables = tables.select(levels[tables.answer_rows] <= max(levels.min(), LAST_COARSE_LEVEL))
        patch_boxes = regions.visible_boxes(self._frame)[answers.cells[tables.answer_rows]]
        sightings = TableSightings(
            boxes=self._frame.to_pixels(tables.boxes),
            scores=tables.scores,
            patches=self._frame.to_pixels(patch_boxes),
        )
        return self._top_finder.find(sightings, objects)

    def _top_clues(self) -> TopClues | None:
        if self._evidence is None:
            return None
        masks = self._evidence.masks
        return TopClues(
            pixels=self._evidence.photo.pixels,
            masks=masks,
            top_odds=shipped_probe().read(masks.coarse_features(), self._frame),
        )

    def _seen_objects(
        self, witnesses: SightedObjects, table_objects: TableObjects, top: TopOutline
    ) -> list[SeenObject]:
        """The witnesses that stand on the top, as the plane's estimator takes them."""
        seen = []
        for row, base in enumerate(table_objects.bases):
            if not polygons.contains_point(top.vertices, base):
                continue
            one = SeenObject(
                kind=self._priors.categories[witnesses.summary.categories[row]],
                box=table_objects.boxes[row],
                probability=float(table_objects.probabilities[row]),
            )
            if outline := witnesses.outlines[row]:
                one = replace(
                    one,
                    outline=outline.parts[0],
                    rim=outline.ellipse,
                    rim_spread=float(witnesses.rim_spreads[row]),
                )
            seen.append(one)
        return seen

    def _stored_table(
        self, known: KnownTable, witnesses: SightedObjects, rng: np.random.Generator
    ) -> TableEstimate:
        """If only its proportions are stored, its scale comes from the objects' usual sizes."""
        frame = self._frame
        view = view_of_table(known.camera, known.top, np.zeros(2), 0, frame)
        scales = np.ones(VIEW_COUNT)
        if not known.metric:
            log_scale, spread = self._estimate_log_scale(view, witnesses)
            scales = np.exp(log_scale + spread * np.append(0, rng.normal(size=VIEW_COUNT - 1)))
        outline = polygons.visible_part(known.top.outline, view.homography, frame.photo_box)
        corners = project_points(view.homography, known.top.outline)
        corners[known.top.outline @ view.homography[2, :2] + view.homography[2, 2] <= 0] = np.nan
        homography = known.camera.homography() / [scales[0], scales[0], 1]
        table = DetectedTable(
            outline=outline,
            size=None,
            is_sure=True,
            corners=None if known.top.round else corners,
            plane=TablePlane(homography, known.camera.focal, is_reliable=known.is_reliable),
        )
        views = [view.scaled(scale) for scale in scales.tolist()]
        return TableEstimate(table, views, witnesses.summary.boxes)

    def _estimate_log_scale(
        self, view: TableView, witnesses: SightedObjects
    ) -> tuple[float, float]:
        """The mean and the spread. A table of the usual size has the say of one object."""
        summary = witnesses.summary
        sizes = CategorySizes.of(self._priors.categories, summary.categories)
        placement = place_boxes(view, sizes, summary.boxes, witnesses.leans)
        by_objects = -placement.log_sizes[view.distance_inside(placement.positions) > 0]
        by_table = np.log(self._priors.table.side.mean / np.sqrt(view.shape.area))
        log_scales = np.append(by_objects, by_table)
        return float(np.median(log_scales)), SCALE_SPREAD / np.sqrt(len(log_scales))


def _are_much_the_same(old_boxes: Floats, new_boxes: Floats) -> bool:
    are_same = boxes.iou(old_boxes[:, None], new_boxes[None]) >= SAME_WITNESS_IOU
    change_count = (~are_same.any(axis=0)).sum() + (~are_same.any(axis=1)).sum()
    return bool(change_count <= REFIT_SHARE * len(new_boxes))
