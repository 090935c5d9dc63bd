"""The Python interface: plain records and arrays, in pixels. Import its names from `epviewer`."""

from epviewer.api.detectors import Detector, load_detector, load_run
from epviewer.api.evaluations import Evaluation
from epviewer.api.figures import Figure
from epviewer.api.objects import Detection, Ellipse, Scene, SceneObject
from epviewer.api.projects import ExportReport, Photo, Project, Shape, open_project
from epviewer.api.questions import Answer, Question, Sighting
from epviewer.api.runs import Run
from epviewer.api.steps import Step
from epviewer.util.errors import UserError

__all__ = [
    "Answer",
    "Detection",
    "Detector",
    "Ellipse",
    "Evaluation",
    "ExportReport",
    "Figure",
    "Photo",
    "Project",
    "Question",
    "Run",
    "Scene",
    "SceneObject",
    "Shape",
    "Sighting",
    "Step",
    "UserError",
    "load_detector",
    "load_run",
    "open_project",
]
