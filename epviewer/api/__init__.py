"""The Python interface: plain, read-only records in pixels. Import its names from `epviewer`."""

from epviewer.api.detectors import Detector, load_detector
from epviewer.api.projects import Photo, Project, Shape, open_project
from epviewer.api.steps import Detection, Ellipse, Question, Scene, SceneObject, Step
from epviewer.util.errors import UserError

__all__ = [
    "Detection",
    "Detector",
    "Ellipse",
    "Photo",
    "Project",
    "Question",
    "Scene",
    "SceneObject",
    "Shape",
    "Step",
    "UserError",
    "load_detector",
    "open_project",
]
