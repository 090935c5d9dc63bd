"""Label photos of tables, and watch Entropy Pursuit find the tableware in them.

The names here are the Python interface, which docs/python.md describes. The packages are internal.
"""

from typing import TYPE_CHECKING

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
__version__: str

if TYPE_CHECKING:
    from epviewer.api import (
        Answer,
        Detection,
        Detector,
        Ellipse,
        Evaluation,
        ExportReport,
        Figure,
        Photo,
        Project,
        Question,
        Run,
        Scene,
        SceneObject,
        Shape,
        Sighting,
        Step,
        load_detector,
        load_run,
        open_project,
    )
    from epviewer.util.errors import UserError
else:
    # Every command starts here, so nothing is imported until it is asked for.
    def __getattr__(name):
        if name == "__version__":
            from importlib.metadata import version

            return version(__name__)
        if name in __all__:
            from epviewer import api

            return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__all__, "__version__"]
