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
from epviewer.util.system_packages import MIN_LLVM, MITSUBA

MAX_BOUNCES = 12  # an empty glass alone takes four
BLOCK_SIZE = 32  # pixels. Left to itself it follows the number of threads, and the noise with it.
NO_OBJECT = -1
MIN_ALBEDO = 0.01  # glass has none
GLASS_SAMPLE_FACTOR = 8  # times the samples of other pixels: most of the noise is in glass
MAX_RAYS = 2**21  # at a time


@dataclass(frozen=True, eq=False)
class RenderBuffers:
    """What the path tracer gives for each pixel: its light, and what a denoiser needs."""

    radiance: Floats  # (rows, columns, 3), like the next two
    albedo: Floats
    normals: Floats
    sample_counts: Floats  # (rows, columns)


@cache
def load_mitsuba() -> Any:
    """The Mitsuba module, ready to render.

    It uses the LLVM variant where that works, which is several times faster than the scalar.
    """
    try:
        import drjit
        import mitsuba
    except ImportError as error:
        raise UserError(f'rendering needs Mitsuba: pip install "{MITSUBA}"') from error
    can_vectorise = (
        drjit.has_backend(drjit.JitBackend.LLVM)
        and "llvm_ad_rgb" in mitsuba.variants()
        and drjit.detail.llvm_version()[0] >= MIN_LLVM
    )
    mitsuba.set_variant("llvm_ad_rgb" if can_vectorise else "scalar_rgb")
    mitsuba.set_log_level(mitsuba.LogLevel.Error)
    return mitsuba


def is_vectorised() -> bool:
    """Whether Mitsuba has found an LLVM that it can use."""
    return bool(load_mitsuba().variant().startswith("llvm"))


def trace_scene(scene: SyntheticScene, samples: int, rng: np.random.Generator) -> RenderBuffers:
    """Trace `samples` paths through each pixel, and more where it shows glass."""
    mi = load_mitsuba()
    sampler = {"type": "multijitter", "sample_count": samples}
    loaded = _load_scene(_light_and_shapes(scene), _sensor(scene.camera, scene.frame, 1, sampler))
    integrator = mi.load_dict({"type": "path", "max_depth": MAX_BOUNCES, "block_size": BLOCK_SIZE})
    seed = int(rng.integers(2**30))
    # With one seed, both passes sample the same points of each pixel.
    radiance = _to_finite_array(mi.render(loaded, integrator=integrator, seed=seed))
    guides = _render_aovs(loaded, "albedo:albedo,normal:sh_normal", seed)
    albedo = guides[..., -6:-3]
    normals = guides[..., -3:]
    sample_counts = np.full(radiance.shape[:2], samples, np.float32)
    if is_vectorised():
        is_glass = (albedo.max(axis=-1) < MIN_ALBEDO) & normals.any(axis=-1)
        near_glass = cv2.dilate(is_glass.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        glass_samples = GLASS_SAMPLE_FACTOR * samples
        pixels = np.argwhere(near_glass)[:, ::-1]
        radiance[near_glass] = _trace_pixels(loaded, integrator, pixels, glass_samples, seed + 1)
        sample_counts[near_glass] = glass_samples
    return RenderBuffers(
        radiance=radiance, albedo=albedo, normals=normals, sample_counts=sample_counts
    )


def render_instance_ids(
    groups: Sequence[Sequence[Mesh]], camera: Camera, frame: Frame, supersampling: int
) -> Ints:
    """The index of the group of meshes that is nearest at each pixel's centre, or NO_OBJECT.

    The result has `supersampling` times the frame's rows and columns.
    """
    merged = merge_meshes([mesh for group in groups for mesh in group])
    shape = _shape(merged, {"type": "diffuse"})
    pixel_centres = {"type": "stratified", "sample_count": 1, "jitter": False}
    loaded = _load_scene({"all": shape}, _sensor(camera, frame, supersampling, pixel_centres))
    channels = _render_aovs(loaded, "face:prim_index,depth:depth", 0)
    is_hit = channels[..., -1] > 0
    faces = np.where(is_hit, channels[..., -2], 0).astype(np.int32)
    face_counts = [sum(len(mesh.faces) for mesh in group) for group in groups]
    group_of_face = np.repeat(np.arange(len(groups), dtype=np.int16), face_counts)
    return np.where(is_hit, group_of_face[faces], NO_OBJECT)


def _light_and_shapes(scene: SyntheticScene) -> dict[str, Any]:
    """The scene in Mitsuba's terms. One shape a material, so all scenes compile to one kernel."""
    meshes = [*scene.furniture, *(mesh for placed in scene.objects for mesh in placed.meshes)]
    upright = load_mitsuba().ScalarTransform4f().rotate([1, 0, 0], 90)  # Mitsuba's zenith is +y
    contents = {
        "light": {"type": "envmap", "bitmap": _bitmap(scene.environment_map), "to_world": upright}
    }
    for material, bsdf in _bsdfs(scene).items():
        if of_material := [mesh for mesh in meshes if mesh.material is material]:
            contents[material.value] = _shape(merge_meshes(of_material), bsdf)
    return contents


def _trace_pixels(loaded: Any, integrator: Any, pixels: Ints, samples: int, seed: int) -> Floats:
    """The radiance (pixels, 3) at rows of x and y. Only a vectorised variant can do this."""
    mi = load_mitsuba()
    rng = np.random.default_rng(seed)
    means = [np.zeros((0, 3), np.float32)]
    sensor = loaded.sensors()[0]
    sampler = mi.load_dict({"type": "independent"})
    batch_size = max(MAX_RAYS // samples, 1)
    for start in range(0, len(pixels), batch_size):
        corners = pixels[start : start + batch_size].repeat(samples, axis=0)
        normalised = (corners + rng.random(corners.shape)) / np.array(sensor.film().size())
        sampler.seed(int(rng.integers(2**30)), len(normalised))
        film_points = mi.Point2f(np.ascontiguousarray(normalised.T, np.float32))
        rays = sensor.sample_ray_differential(0, 0.5, film_points, mi.Point2f(0.5))[0]
        radiance = _to_finite_array(integrator.sample(loaded, sampler, rays)[0])
        means.append(radiance.reshape(3, -1, samples).mean(axis=-1).T)
    return np.vstack(means)


def _load_scene(contents: dict[str, Any], sensor: Any) -> Any:
    return load_mitsuba().load_dict({"type": "scene", "sensor": sensor, **contents})


def _render_aovs(loaded: Any, aovs: str, seed: int) -> Floats:
    """An image whose last channels are these of Mitsuba's "arbitrary output variables"."""
    mi = load_mitsuba()
    integrator = mi.load_dict({"type": "aov", "aovs": aovs, "block_size": BLOCK_SIZE})
    return _to_finite_array(mi.render(loaded, integrator=integrator, seed=seed))


def _to_finite_array(values: Any) -> Floats:
    return np.asarray(np.nan_to_num(np.array(values), copy=False, posinf=0, neginf=0))


def _sensor(camera: Camera, frame: Frame, supersampling: int, sampler: dict[str, Any]) -> Any:
    right, down, forward = camera.axes
    pose = np.vstack([np.column_stack([-right, -down, forward, camera.position]), [0, 0, 0, 1]])
    film = {"width": frame.width * supersampling, "height": frame.height * supersampling}
    return {
        "type": "perspective",
        "to_world": load_mitsuba().ScalarTransform4f(pose.tolist()),
        "fov": float(np.degrees(2 * np.arctan(frame.width / 2 / camera.focal))),
        "principal_point_offset_x": 0.5 - camera.principal[0] / frame.width,
        "principal_point_offset_y": 0.5 - camera.principal[1] / frame.height,
        "film": {"type": "hdrfilm", "rfilter": {"type": "box"}, **film},
        "sampler": sampler,
    }


def _bsdfs(scene: SyntheticScene) -> dict[Material, dict[str, Any]]:
    """How each material scatters light."""

    def texture(pixels: Floats) -> dict[str, Any]:
        return {"type": "bitmap", "bitmap": _bitmap(pixels.clip(0, 0.9)), "raw": True}

    colour = {"type": "mesh_attribute", "name": "vertex_color"}
    top_texture = texture(scene.top_texture)
    cloth = {"type": "diffuse", "reflectance": top_texture}
    varnish = {"type": "principled", "roughness": 0.38, "specular": 0.3, "base_color": top_texture}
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
        Material.TOP: cloth if scene.has_cloth else varnish,
        Material.FLOOR: {"type": "diffuse", "reflectance": texture(scene.floor_texture)},
    }


def _bitmap(pixels: Floats) -> Any:
    return load_mitsuba().Bitmap(np.ascontiguousarray(pixels, np.float32))


def _shape(mesh: Mesh, bsdf: dict[str, Any]) -> Any:
    mi = load_mitsuba()
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(bsdf)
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
    texture_coordinates = mesh.texture_coordinates / TEXTURE_PERIOD
    buffers["vertex_texcoords"] = texture_coordinates.astype(np.float32).ravel()
    buffers.update()
    buffers["vertex_normals"] = mesh.normals.astype(np.float32).ravel()  # which an update replaces
    buffers.update()
    shape.add_attribute("vertex_color", 3, mesh.colours.astype(np.float32).ravel())
    return shape
