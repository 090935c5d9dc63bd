import json
import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import shapely

from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.geometry.camera import Camera, project_points
from epviewer.geometry.ellipses import Ellipse
from epviewer.geometry.frame import Frame
from epviewer.geometry.solids import Solid
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.graph import SceneNode, sample_scene
from epviewer.priors.parameters import default_priors
from epviewer.priors.table_fit import fit_table
from epviewer.records.labels import PlaneAnnotation, Shape
from epviewer.render import furniture, tracing
from epviewer.render.annotation import annotate_scene, trace_mask_outlines
from epviewer.render.meshes import Material, lathe, merge_meshes, stack_vertices
from epviewer.render.place_settings import CLUTTER_DESIGNS, lay_table
from epviewer.render.placement import DESIGNS, PlacedObject, place_objects
from epviewer.render.postprocessing import postprocess
from epviewer.render.scene_sampling import Layout, SyntheticScene, sample_synthetic_scene
from epviewer.services import synth
from tests.support.gui_driver import stored_records

FRAME = Frame(160, 120)
TABLE = TableShape(1.2, 0.8)
CAMERA = Camera((0.5, -0.7, 0.45), 2.2, 0.45, 0.12, 190, (66, 71))
SMALL = "--size", "96x72", "--samples", 1


def cylinder(x, y, radius, height):
    """A red can, and its outline in the photo."""
    profile = np.array([(0, 0), (radius, 0), (radius, height), (0, height)])
    mesh = lathe(Material.MATTE, profile, (0.8, 0.02, 0.02)).transformed(x, y)
    outline = Solid(Ellipse(x, y, radius, radius), height).silhouette(CAMERA)
    placed = PlacedObject("bottle", "can", x=x, y=y, angle=0, size=height, meshes=(mesh,))
    return placed, shapely.Polygon(outline)


def scene_with(objects, rng):
    grey = np.full((4, 8, 3), 0.5)
    return SyntheticScene(
        frame=FRAME,
        camera=CAMERA,
        table_shape=TABLE,
        objects=objects,
        furniture=furniture.bare_top(TABLE, rng),
        top_texture=grey,
        has_cloth=True,
        floor_texture=grey,
        environment_map=grey,
    )


def region(shape):
    return shapely.union_all([shapely.Polygon(part) for part in shape.outlines])


@pytest.mark.slow
def test_polygons_are_the_visible_parts_of_the_projected_solids(rng):
    solids = (0.1, -0.2, 0.03, 0.25), (-0.07, 0, 0.17, 0.03), (0.45, -0.1, 0.08, 0.1)
    objects, (near, far, truncated) = zip(*(cylinder(*solid) for solid in solids), strict=True)
    unseen, _ = cylinder(-0.55, -0.9, 0.03, 0.1)
    _, *shapes = annotate_scene(scene_with([unseen, *objects], rng), Path()).shapes
    photo_box = shapely.box(0, 0, FRAME.width, FRAME.height)
    assert not photo_box.contains(truncated)
    assert [len(shape.parts) for shape in shapes] == [1, 2, 1]
    for shape, expected in zip(shapes, (near, far - near, truncated & photo_box), strict=True):
        assert region(shape).hausdorff_distance(expected) < 1
        assert region(shape).centroid.distance(expected.centroid) < 0.25
        assert region(shape).area == pytest.approx(expected.area, rel=0.04)


@pytest.mark.slow
def test_the_photo_shows_an_object_where_the_camera_projects_it(rng):
    placed, expected = cylinder(0.15, 0.05, 0.09, 0.2)
    scene = replace(scene_with([placed], rng), furniture=())
    pixels = postprocess(tracing.trace_scene(scene, 4, rng), rng).astype(int)
    rows, columns = np.nonzero(pixels[..., 1] < 0.75 * pixels[0, 0, 1])
    assert len(rows) == pytest.approx(expected.area, rel=0.03)
    centre = shapely.Point(columns.mean() + 0.5, rows.mean() + 0.5)
    assert centre.distance(expected.centroid) < 0.25


def test_an_outline_follows_the_edges_of_the_pixels():
    mask = np.zeros((20, 30), bool)
    mask[2:12, 5:30] = mask[17, 3] = True
    mask[5:8, 10:14] = False
    (outline,) = trace_mask_outlines(mask, 4)
    assert shapely.Polygon(outline).equals(shapely.box(5, 2, 30, 12))


@pytest.mark.parametrize("design", sum(DESIGNS.values(), ()), ids=lambda design: design.kind)
def test_a_design_has_its_size_stands_on_the_table_and_faces_outwards(design, rng):
    for size in (design.min_size, design.max_size):
        meshes = design.make(size, rng)
        points = stack_vertices(meshes)
        is_upright = design in DESIGNS["glass"] + DESIGNS["bottle"]
        longest = np.ptp(points[:, 2 if is_upright else 0])
        assert longest == pytest.approx(size, abs=0.002)
        assert points[:, 2].min() == pytest.approx(0, abs=0.0005)
        # Glass that is inside out would refract the wrong way.
        assert np.linalg.det(meshes[0].vertices[meshes[0].faces]).sum() > 0


@pytest.mark.parametrize("table", [TableShape(0.9, 0.7), TableShape(0.9, 0.9, True)])
def test_objects_of_a_crowded_table_are_on_it_and_clear_of_one_another(table, rng):
    priors = default_priors()
    nodes = []
    for _ in range(8):
        nodes += sample_scene(priors.graph, priors.categories, table, rng)
    objects = place_objects(nodes, priors.categories, table, rng)
    assert 10 < len(objects) < len(nodes)
    table_area = shapely.Polygon(table.outline).buffer(0.005)
    assert all(table_area.contains(placed.footprint) for placed in objects)
    for first, second in combinations(objects, 2):
        if (first.category, second.category) != ("plate", "utensil"):
            assert not first.footprint.intersects(second.footprint)


@pytest.mark.parametrize("table", [TableShape(1.9, 1.0), TableShape(1.3, 1.3, True)])
def test_a_laid_table_has_one_set_of_plates_and_nothing_touches(table, rng):
    laid = lay_table(table, rng)
    plate_sizes = [placed.size for placed in laid.tableware if placed.category == "plate"]
    assert len(set(plate_sizes)) <= 2
    assert plate_sizes.count(max(plate_sizes)) >= len(furniture.seats(table)) - 2
    assert {placed.category for placed in laid.tableware} <= set(DESIGNS)
    assert {placed.kind for placed in laid.clutter} & {design.kind for design in CLUTTER_DESIGNS}
    footprints = [placed.footprint for placed in laid.tableware + laid.clutter]
    assert shapely.contains(shapely.Polygon(table.outline), footprints).all()
    assert not any(first.intersects(second) for first, second in combinations(footprints, 2))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 5])
def test_a_banquet_is_all_in_view_and_fills_the_photo(seed):
    rng = np.random.default_rng([seed, 0])
    scene = sample_synthetic_scene(default_priors(), FRAME, Layout(long=True, laid=True), rng)
    positions = np.array([(placed.x, placed.y) for placed in scene.objects])
    fractions = project_points(scene.camera.homography(), positions) / (FRAME.width, FRAME.height)
    assert len(positions) > 30
    assert ((fractions > 0) & (fractions < 1)).all()
    assert np.ptp(fractions, axis=0).max() > 0.6


def test_a_utensil_on_a_plate_rests_on_it(rng):
    nodes = [SceneNode(0, 0, 0, 0, 1, -1), SceneNode(3, 0.03, 0.01, 1, 1.1, 0)]
    plate, utensil = place_objects(nodes, default_priors().categories, TABLE, rng)
    dish = merge_meshes(plate.meshes)
    points = stack_vertices(utensil.meshes)
    face = dish.vertices[dish.normals[:, 2] > 0.3]
    face_radii = np.hypot(face[:, 0], face[:, 1])
    order = np.argsort(face_radii)
    radii = np.hypot(points[:, 0], points[:, 1])
    gaps = points[:, 2] - np.interp(radii, face_radii[order], face[order, 2], right=0)
    assert gaps.min() == pytest.approx(0, abs=0.001)


@pytest.mark.slow
def test_synth_gives_labels_that_import_with_their_homography(epviewer, tmp_path):
    assert epviewer("synth", tmp_path, "--count", 2, "--seed", 4, *SMALL)[0] == 0
    assert epviewer("import", tmp_path, tmp_path / "labels.json")[0] == 0
    assert {shape.maker for shape in stored_records(tmp_path)} == {"rendered"}
    for photo in read_coco(tmp_path / "labels.json").photos:
        name = f"images/{photo.path.name}"
        (plane,) = stored_records(tmp_path, PlaneAnnotation, photo=name)
        shapes = stored_records(tmp_path, Shape, photo=name)
        table_fit = fit_table(
            replace(plane, is_table=True), shapes, photo.frame, None, default_priors()
        )
        camera = Camera(**photo.attributes["rendered"]["camera"])
        for shape in shapes[1:]:
            position = np.array([shape.attributes["x"], shape.attributes["y"]])
            pixel = project_points(table_fit.calibration.corner_homography, position)
            assert pixel == pytest.approx(project_points(camera.homography(), position), abs=0.01)
            size_in_pixels = (
                camera.focal * shape.attributes["size"] / (camera.matrix[2] @ [*position, 0, 1])
            )
            assert region(shape).distance(shapely.Point(pixel)) < size_in_pixels


@pytest.mark.slow
def test_a_seed_gives_one_result_and_an_interruption_keeps_what_is_done(
    epviewer, tmp_path, monkeypatch
):
    def render_or_interrupt(path, *rest, render=synth.render_photo):
        if path.stem.endswith("1"):
            raise KeyboardInterrupt
        return render(path, *rest)

    monkeypatch.setattr(synth, "render_photo", render_or_interrupt)
    outputs = []
    for name, count, seed in (("whole", 1, 4), ("cut", 3, 4), ("other", 1, 5)):
        code, _ = epviewer("synth", tmp_path / name, "--count", count, "--seed", seed, *SMALL)
        assert bool(code) == (name == "cut")
        (photo_file,) = (tmp_path / name / "images").glob("[!.]*")
        labels = json.loads((tmp_path / name / "labels.json").read_bytes())
        outputs.append((photo_file.read_bytes(), labels["annotations"]))
    assert outputs[0] == outputs[1]
    assert all(first != other for first, other in zip(outputs[0], outputs[2], strict=True))


@pytest.mark.parametrize("name", ["labels.json", "images/0-0001.jpg"])
def test_synth_overwrites_nothing(epviewer, tmp_path, name):
    (tmp_path / "images").mkdir()
    (tmp_path / name).write_text("mine")
    code, (line,) = epviewer("synth", tmp_path, "--count", 2, *SMALL)
    assert code == 1
    assert name in line
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


@pytest.mark.slow
def test_synth_replaces_its_own_photos_but_no_project_s(epviewer, tmp_path):
    command = "synth", tmp_path, "--count", 1, *SMALL
    assert [epviewer(*command)[0] for _ in range(2)] == [0, 0]
    code, (line,) = epviewer(*command, "--seed", 1)
    assert code == 1
    assert "would lose its labels" in line
    assert epviewer(*command, "--seed", 1, "--force")[0] == 0
    assert [path.name for path in tmp_path.rglob("*.jpg")] == ["1-0000.jpg"]
    epviewer("import", tmp_path, tmp_path / "labels.json")
    code, (line,) = epviewer(*command, "--force")
    assert code == 1
    assert "a photo of" in line


@pytest.mark.parametrize("size", ["640", "8x8", "900x100", "9000x9000"])
def test_a_size_that_cannot_be_rendered_is_wrong_usage(epviewer, tmp_path, size):
    assert epviewer("synth", tmp_path, "--count", 1, "--size", size)[0] == 2


def test_without_llvm_synth_says_what_to_install_before_it_renders(epviewer, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(synth, "render_photo", interrupt)
    for has_llvm in (False, True):
        monkeypatch.setattr(synth, "is_vectorised", lambda has_llvm=has_llvm: has_llvm)
        _, lines = epviewer("synth", tmp_path, "--count", 1)
        assert any("LLVM 19 or newer: " in line for line in lines) != has_llvm


def test_without_mitsuba_synth_says_how_to_get_it(epviewer, tmp_path, monkeypatch):
    tracing.load_mitsuba.cache_clear()
    monkeypatch.setitem(sys.modules, "mitsuba", None)
    code, (line,) = epviewer("synth", tmp_path / "out", "--count", 1)
    assert code == 1
    assert 'pip install "mitsuba>=3.9,<4"' in line
    assert not (tmp_path / "out").exists()
