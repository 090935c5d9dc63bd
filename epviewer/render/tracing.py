"""Path tracing with Mitsuba: the light at each pixel, and the object that each one shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.camera import Camera
from epviewer.geometry.frame import Frame
from epviewer.render.meshes import Material, Mesh, merge_meshes
from epviewer.render.scene_sampling import SyntheticScene
from epviewer.render.textures import TEXTURE_PERIOD
from epviewer.util.errors import UserError

MIN_LLVM = 19  # Mitsuba's kernels abort the whole process under version 15
MAX_BOUNCES = 12  # an empty glass alone takes four
BLOCK_SIZE = 32  # pixels. Left to itself it follows the number of threads, and the noise with it.
NO_OBJECT = -1
MIN_ALBEDO = 0.01  # glass has none
GLASS_SAMPLE_FACTOR = 8  # times the samples of other pixels: most of the noise is in glass
MAX_RAYS = 2**21  # at a time


@dataclass(frozen=True, eq=False)
class RenderBuffers:
    radiance: Floats  # (rows, columns, 3), like the next two
    albedo: Floats
    normals: Floats
    sample_counts: Floats  # (rows, columns)


@cache
def load_mitsuba() -> Any:
    """With its LLVM variant where that works, which is about three times faster than the scalar."""
    try:
        import drjit
        import mitsuba as library
    except ImportError as error:
        raise UserError("rendering needs Mitsuba: pip install 'mitsuba>=3.9,<4'") from error
    vectorised = drjit.has_backend(drjit.JitBackend.LLVM) and "llvm_ad_rgb" in library.variants()
    vectorised = vectorised and drjit.detail.llvm_version()[0] >= MIN_LLVM
    library.set_variant("llvm_ad_rgb" if vectorised else "scalar_rgb")
    library.set_log_level(library.LogLevel.Error)
    return library


def trace_scene(stage: SyntheticScene, samples: int, rng: np.random.Generator) -> RenderBuffers:
    """One shape a material, so that every scene runs the same compiled kernel."""
    mi = load_mitsuba()
    meshes = [*stage.furniture, *(mesh for piece in stage.objects for mesh in piece.meshes)]
    upright = mi.ScalarTransform4f().rotate([1, 0, 0], 90)  # Mitsuba's zenith is +y
    scene = {
        "light": {"type": "envmap", "bitmap": _bitmap(stage.environment_map), "to_world": upright}
    }
    for material, surface in _surfaces(stage).items():
        if own := [mesh for mesh in meshes if mesh.material is material]:
            scene[material.value] = _shape(merge_meshes(own), surface)
    sampler = {"type": "multijitter", "sample_count": samples}
    loaded = _loaded(scene, _sensor(stage.camera, stage.frame, 1, sampler))
    paths = mi.load_dict({"type": "path", "max_depth": MAX_BOUNCES, "block_size": BLOCK_SIZE})
    seed = int(rng.integers(2**30))
    # With one seed, both passes sample the same points of each pixel.
    radiance = _finite(mi.render(loaded, integrator=paths, seed=seed))
    guides = _layers(loaded, "albedo:albedo,normal:sh_normal", seed)
    albedo = guides[..., -6:-3]
    normals = guides[..., -3:]
    counts = np.full(radiance.shape[:2], samples, np.float32)
    if mi.variant().startswith("llvm"):
        clear = (albedo.max(axis=-1) < MIN_ALBEDO) & normals.any(axis=-1)
        clear = cv2.dilate(clear.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        counts[clear] = more = GLASS_SAMPLE_FACTOR * samples
        radiance[clear] = _radiance_at(loaded, paths, np.argwhere(clear)[:, ::-1], more, seed + 1)
    return RenderBuffers(radiance, albedo, normals, counts)


def render_instance_ids(
    groups: Sequence[Sequence[Mesh]], camera: Camera, frame: Frame, fineness: int
) -> Ints:
    """The group that is nearest at each pixel's centre, or NOTHING, on a grid this much finer."""
    whole = _shape(merge_meshes([mesh for group in groups for mesh in group]), {"type": "diffuse"})
    centres = {"type": "stratified", "sample_count": 1, "jitter": False}
    loaded = _loaded({"all": whole}, _sensor(camera, frame, fineness, centres))
    layers = _layers(loaded, "face:prim_index,depth:depth", 0)
    counts = [sum(len(mesh.faces) for mesh in group) for group in groups]
    by_face = np.repeat(np.arange(len(groups), dtype=np.int16), counts)
    faces = np.where(hit := layers[..., -1] > 0, layers[..., -2], 0).astype(np.int32)
    return np.where(hit, by_face[faces], NO_OBJECT)


def _radiance_at(scene: Any, paths: Any, pixels: Ints, samples: int, seed: int) -> Floats:
    """Of some pixels alone, given as x and y. Only a vectorised variant can do this."""
    mi = load_mitsuba()
    rng = np.random.default_rng(seed)
    means = [np.zeros((0, 3), np.float32)]
    sensor = scene.sensors()[0]
    sampler = mi.load_dict({"type": "independent"})
    for first in range(0, len(pixels), batch := max(MAX_RAYS // samples, 1)):
        points = pixels[first : first + batch].repeat(samples, axis=0)
        shares = (points + rng.random(points.shape)) / np.array(sensor.film().size())
        sampler.seed(int(rng.integers(2**30)), len(shares))
        at = mi.Point2f(np.ascontiguousarray(shares.T, np.float32))
        rays = sensor.sample_ray_differential(0, 0.5, at, mi.Point2f(0.5))[0]
        light = _finite(paths.sample(scene, sampler, rays)[0])
        means.append(light.reshape(3, -1, samples).mean(axis=-1).T)
    return np.vstack(means)


def _loaded(scene: dict[str, Any], sensor: Any) -> Any:
    return load_mitsuba().load_dict({"type": "scene", "sensor": sensor, **scene})


def _layers(scene: Any, names: str, seed: int) -> Floats:
    integrator = load_mitsuba().load_dict({"type": "aov", "aovs": names, "block_size": BLOCK_SIZE})
    return _finite(load_mitsuba().render(scene, integrator=integrator, seed=seed))


def _finite(values: Any) -> Floats:
    return np.asarray(np.nan_to_num(np.array(values), copy=False, posinf=0, neginf=0))


def _sensor(camera: Camera, frame: Frame, fineness: int, sampler: dict[str, Any]) -> Any:
    right, down, forward = camera.axes
    pose = np.vstack([np.column_stack([-right, -down, forward, camera.position]), [0, 0, 0, 1]])
    film = {"width": frame.width * fineness, "height": frame.height * fineness}
    return {
        "type": "perspective",
        "to_world": load_mitsuba().ScalarTransform4f(pose.tolist()),
        "fov": float(np.degrees(2 * np.arctan(frame.width / 2 / camera.focal))),
        "principal_point_offset_x": 0.5 - camera.principal[0] / frame.width,
        "principal_point_offset_y": 0.5 - camera.principal[1] / frame.height,
        "film": {"type": "hdrfilm", "rfilter": {"type": "box"}, **film},
        "sampler": sampler,
    }


def _surfaces(stage: SyntheticScene) -> dict[Material, dict[str, Any]]:
    def texture(pixels: Floats) -> dict[str, Any]:
        return {"type": "bitmap", "bitmap": _bitmap(pixels.clip(0, 0.9)), "raw": True}

    colour = {"type": "mesh_attribute", "name": "vertex_color"}
    varnished = {"type": "principled", "roughness": 0.38, "specular": 0.3}
    top = texture(stage.top_texture)
    return {
        Material.GLAZE: {"type": "principled", "roughness": 0.14, "base_color": colour},
        Material.GLASS: {"type": "dielectric", "int_ior": 1.45, "specular_transmittance": colour},
        Material.STEEL: {
            "type": "roughconductor",
            "distribution": "ggx",
            "alpha": 0.1,
            "specular_reflectance": colour,
        },
        Material.MATTE: {"type": "diffuse", "reflectance": colour},
        Material.TOP: {"type": "diffuse", "reflectance": top}
        if stage.has_cloth
        else varnished | {"base_color": top},
        Material.FLOOR: {"type": "diffuse", "reflectance": texture(stage.floor_texture)},
    }


def _bitmap(pixels: Floats) -> Any:
    return load_mitsuba().Bitmap(np.ascontiguousarray(pixels, np.float32))


def _shape(mesh: Mesh, surface: dict[str, Any]) -> Any:
    mi = load_mitsuba()
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(surface)
    shape = mi.Mesh(
        mesh.material.value,
        len(mesh.vertices),
        len(mesh.faces),
        has_vertex_normals=True,
        has_vertex_texcoords=True,
        props=properties,
    )
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = mesh.vertices.astype(np.float32).ravel()
    buffers["faces"] = mesh.faces.astype(np.uint32).ravel()
    buffers["vertex_texcoords"] = (
        (mesh.texture_coordinates / TEXTURE_PERIOD).astype(np.float32).ravel()
    )
    buffers.update()
    buffers["vertex_normals"] = mesh.normals.astype(np.float32).ravel()  # which an update replaces
    buffers.update()
    shape.add_attribute("vertex_color", 3, mesh.colours.astype(np.float32).ravel())
    return shape
