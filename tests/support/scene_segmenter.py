"""A segmenter that knows a scene of a few objects, and shapes to put on the photo with it."""

import threading
from dataclasses import replace

import numpy as np
import shapely

from epviewer.records.labels import Shape, ShapeKind
from epviewer.store.edits import additions_of, assign_to_photo


class SceneSegmenter:
    """Outlines the first object under each positive click, or the one that best fills a box."""

    def __init__(self, objects):
        self.objects = objects
        self.embed_count = 0
        self.gate = threading.Event()
        self.gate.set()

    def embed(self, pixels, region):
        self.embed_count += 1

    def segment(self, embedding, prompt):
        self.gate.wait()
        if prompt.box:
            box = shapely.box(*np.ravel(prompt.box))
            return parts_of(max(self.objects, key=lambda found: iou(found.envelope, box)))
        wanted = self._objects_at(prompt.positive_points)
        unwanted = self._objects_at(prompt.negative_points)
        return parts_of(shapely.union_all(list(wanted - unwanted)))

    def _objects_at(self, points):
        return {
            next((found for found in self.objects if found.contains(shapely.Point(point))), None)
            for point in points
        } - {None}


def parts_of(region):
    return [np.array(part.exterior.coords)[:-1] for part in shapely.get_parts(region)]


def polygon(label, region, **fields):
    return replace(Shape(label, ShapeKind.POLYGON, ()).with_parts(parts_of(region)), **fields)


def add_shapes(user, *shapes):
    """Put shapes on the current photo, and return all that it then shows."""
    user.editor.commit("Add", additions_of(assign_to_photo(shapes, user.editor.photo_name)))
    user.wait()
    return user.shapes


def area(shape):
    return shapely.union_all([shapely.Polygon(outline) for outline in shape.outlines])


def iou(first, second):
    return (first & second).area / (first | second).area


def overlap(shape, region):
    return iou(area(shape), region)
