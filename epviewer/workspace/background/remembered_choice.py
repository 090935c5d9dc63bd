"""The model and the networks that the user last chose for each project.

They are kept among the user's preferences, and never in the project, since a network can name code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit.model_folder import read_model_recipe, resolve_model_folder
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.util.errors import UserError
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.project.demo import is_demo_copy


@dataclass(frozen=True)
class ModelChoice:
    """A choice for the default recipe, as text."""

    folder: str  # empty for the shipped model
    networks: list[str]
    find: list[str]
    working_folder: str  # in which a function's module was looked for


class ChoiceMemory:
    """Puts a project's last choice to use when it opens, unless the launch named another."""

    def __init__(self, model_loader: ModelLoader) -> None:
        # The window sets these two. Each takes the project's file.
        self.read: Callable[[Path], ModelChoice | None] = lambda _: None
        self.write: Callable[[Path, ModelChoice], None] = lambda *_: None
        self._loader = model_loader
        self._is_set_by_launch = self._has_choice or model_loader.recipe is not DEFAULT_RECIPE
        self._is_restored = False

    def remember(self, project: Path) -> None:
        """Note what is in use, which the user has just chosen."""
        folder = self._loader.folders.get(DEFAULT_RECIPE)
        options = self._loader.networks.options
        choice = ModelChoice(
            folder=str(folder.absolute()) if folder else "",
            networks=[network.name for network in options.networks],
            find=list(options.find),
            working_folder=str(Path.cwd()),
        )
        self.write(project, choice)
        self._loader.networks.choice_note = None
        self._is_set_by_launch = False
        self._is_restored = False

    def restore(self, project: Path) -> None:
        """Go back to the project's last choice, and leave a note that says so."""
        if self._is_set_by_launch:
            return
        choice = self.read(project)
        # What was restored belongs to the project before, and the demo's runs to the shipped model.
        if choice or self._is_restored or is_demo_copy(project.parent):
            self._use(None, NO_OPTIONS)
        self._is_restored = choice is not None
        if not choice:
            return
        networks = self._loader.networks
        try:
            self._use(*_checked(choice))
        except UserError as error:
            networks.choice_note = f"the shipped model is in use, and not your last choice: {error}"
            return
        if self._has_choice:
            model = f"the model {choice.folder}" if choice.folder else "the shipped model"
            parts = filter(None, [model, networks.options.title])
            networks.choice_note = f"as you last chose for this project: {', '.join(parts)}"

    @property
    def _has_choice(self) -> bool:
        return bool(self._loader.folders.get(DEFAULT_RECIPE) or self._loader.networks.options)

    def _use(self, folder: Path | None, options: DetectorOptions) -> None:
        self._loader.folders[DEFAULT_RECIPE] = folder
        self._loader.networks.choose(options)


def _checked(choice: ModelChoice) -> tuple[Path | None, DetectorOptions]:
    """The model's folder and the options. Raises UserError if they no longer mean the same."""
    options = DetectorOptions.parse(choice.networks, choice.find)
    for network in options.networks:
        if network.is_code and Path(choice.working_folder) != Path.cwd():
            raise UserError(f"for {network.name}, start epviewer in {choice.working_folder}")
    if not choice.folder:
        return None, options
    folder = Path(choice.folder)
    if read_model_recipe(resolve_model_folder(folder)) is not DEFAULT_RECIPE:
        raise UserError(f"{folder}: it now holds a model of another recipe")
    return folder, options
