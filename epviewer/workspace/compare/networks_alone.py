"""What each network finds by itself in the current photo, worked out when a pane wants it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from epviewer.geometry.frame import Frame
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.model_networks import read_model_networks
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import DeviceChoice
from epviewer.records.external_results import findable_categories, remap_categories
from epviewer.records.findings import PhotoFindings
from epviewer.records.labels import Label
from epviewer.records.network_choice import DetectorOptions, NetworkChoice
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader, reread_photo
from epviewer.workspace.background.network_selection import blaming_crash_on
from epviewer.workspace.background.photo_loader import LoadedPhoto


@dataclass(frozen=True)
class NetworkSource:
    """One network, run once on the whole photo."""

    name: str
    options: DetectorOptions  # with which it is loaded, and which say what it looks for

    @property
    def short_name(self) -> str:
        return NetworkChoice(self.name).short_name


@dataclass(frozen=True, eq=False)
class _NetworkResults:
    category_names: list[str]
    findings: dict[str, PhotoFindings]  # by the network's name


class NetworksAlone:
    """Holds the networks' results for one photo at a time."""

    def __init__(
        self, model_loader: ModelLoader, jobs: JobQueue, on_changed: Callable[[], None]
    ) -> None:
        self._on_changed = on_changed
        self._model_loader = model_loader
        self._jobs = jobs
        self._loaded_photo: LoadedPhoto | None = None
        # None for those that were asked for and have not come, perhaps because of an error.
        self._results: dict[DetectorOptions, _NetworkResults | None] = {}
        self._model_networks: dict[Path | None, tuple[str, ...]] = {}  # by the model's folder

    @property
    def sources(self) -> list[NetworkSource]:
        """The networks that the user has chosen, or else the model's own."""
        options = self._model_loader.networks.options
        names = [choice.name for choice in options.networks] or self._own_network_names()
        return [NetworkSource(name, options) for name in names]

    @property
    def is_working(self) -> bool:
        return bool(self._jobs.pending)

    def progress(self, source: NetworkSource) -> object:
        """Something that changes whenever there is anything new to say of a source."""
        return self._results.get(source.options) or self.is_working

    def findings(
        self, source: NetworkSource, loaded_photo: LoadedPhoto, categories: Sequence[Label]
    ) -> PhotoFindings | None:
        """What a network found, in these categories. None until that has been worked out."""
        results = self._results.get(source.options)
        if not results or loaded_photo is not self._loaded_photo:
            return None
        if source.name not in results.findings:
            raise UserError(f"the model in use does not have {source.short_name}")
        findings = results.findings[source.name]
        known_names = list(compress(results.category_names, findings.can_find))
        return PhotoFindings(
            detections=remap_categories(findings.detections, results.category_names, categories),
            can_find=findable_categories(known_names, categories),
        )

    def request(
        self, source: NetworkSource, loaded_photo: LoadedPhoto, device: DeviceChoice
    ) -> None:
        """Start on the networks' results for a photo, unless that was done or other work is on."""
        if loaded_photo is not self._loaded_photo:
            self._loaded_photo = loaded_photo
            self._results = {}
        options = source.options
        if options in self._results or self._jobs.pending:
            return
        model_loader = self._model_loader
        photo = loaded_photo.photo

        def work(on_progress: ProgressCallback) -> _NetworkResults:
            with blaming_crash_on(options):
                detector = model_loader.load_detector(on_progress, DEFAULT_RECIPE, device, options)
                on_progress("Looking at the photo", 0, 0)
                return model_loader.worker.call(_detect_alone, detector, photo.path, photo.frame)

        results_by_options = self._results  # this photo's, even if another is shown by then

        def on_done(results: _NetworkResults) -> None:
            results_by_options[options] = results
            self._on_changed()

        results_by_options[options] = None
        self._jobs.submit(work, on_done)

    def allow_retry(self) -> None:
        """Let what has failed or was cancelled be asked for again."""
        if not self._jobs.pending:
            self._results = {options: one for options, one in self._results.items() if one}

    def clear(self) -> None:
        """Forget all that came from the model, when another takes its place."""
        self._results = {}
        self._model_networks = {}

    def _own_network_names(self) -> Sequence[str]:
        folder = self._model_loader.folders.get(DEFAULT_RECIPE)
        if folder not in self._model_networks:
            try:
                names = read_model_networks(resolve_model_folder(folder, DEFAULT_RECIPE))
            except UserError:  # which is reported when the model is loaded
                names = ()
            self._model_networks[folder] = names
        return self._model_networks[folder]


def _detect_alone(detector: RecipeDetector, path: Path, frame: Frame) -> _NetworkResults:
    """Runs in the worker."""
    findings = detector.detect_alone(reread_photo(path, frame))
    return _NetworkResults(category_names=list(detector.category_names), findings=findings)
