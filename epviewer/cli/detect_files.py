"""Which photos `epviewer detect` reads, and which files it may write."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from epviewer.cli.console import print_message
from epviewer.formats.results.journal import check_journal
from epviewer.outputs.guard import OutputGuard, resolve_parent
from epviewer.outputs.project_files import file_id
from epviewer.photos.decoder import has_photo_suffix
from epviewer.photos.listing import list_photos
from epviewer.photos.name_matching import fold_name
from epviewer.records.paper import FIGURE_OUTPUT_KIND
from epviewer.util.errors import UserError
from epviewer.util.files import common_folder

DETECTIONS_OUTPUT_KIND = "detections"


@dataclass(frozen=True)
class FigureOutputs:
    """Where the figures go, and in which formats, by their suffixes."""

    folder: Path
    formats: tuple[str, ...]

    def paths_for(self, name: str) -> list[Path]:
        return [self.folder / f"{name}.{suffix}" for suffix in dict.fromkeys(self.formats)]


@dataclass(frozen=True)
class DetectOutputs:
    """Where a run's results go, and what may happen to the files that are there."""

    out: Path
    figures: FigureOutputs | None = None
    resume: bool = False
    force: bool = False

    def figure_paths(self, name: str) -> list[Path]:
        """The figures of the photo of this name: none, unless they were asked for."""
        return self.figures.paths_for(name) if self.figures else []


class DetectOutputGuards:
    """A guard for the detections and one for the figures. Making them checks every output."""

    def __init__(
        self, outputs: DetectOutputs, names: Iterable[str], inputs: Sequence[Path]
    ) -> None:
        self.detections = OutputGuard(DETECTIONS_OUTPUT_KIND, outputs.force, inputs)
        self.figures = OutputGuard(FIGURE_OUTPUT_KIND, outputs.force, inputs)
        if os.path.isdir(outputs.out) or has_photo_suffix(outputs.out):
            raise UserError(
                f"{outputs.out}: --out needs the name of a JSON file, not of a folder or a photo"
            )
        figures = [path for name in names for path in outputs.figure_paths(name)]
        if outputs.figures:
            taken = {_folded_path(path) for path in (outputs.figures.folder, *figures)}
            if _folded_path(outputs.out) in taken:
                raise UserError(f"{outputs.out}: --figures needs that name too; choose another")
        self.detections.check(outputs.out)
        self.figures.check(*figures)
        check_journal(outputs.out, self.detections, outputs.resume)

    @property
    def notes(self) -> list[str]:
        return [*self.detections.notes, *self.figures.notes]


def _folded_path(path: Path) -> str:
    """The same for two paths that some file system takes for one."""
    return fold_name(str(resolve_parent(path)))


def collect_photos(
    sources: Sequence[Path], figures: FigureOutputs | None
) -> tuple[dict[str, Path], bool]:
    """Each photo once, by its `file_name`, and whether every source had some."""
    by_absolute_path: dict[str, tuple[str, Path]] = {}
    all_had_photos = True
    for source in sources:
        source_photos = _photos_of(source, figures)
        if not source_photos:
            reason = "no photos in it" if source.is_dir() else "no such file or folder"
            print_message(f"{source}: {reason}")
            all_had_photos = False
        for name, path in source_photos.items():
            absolute = os.path.abspath(path)  # noqa: PTH100 (keeps links)
            by_absolute_path.setdefault(absolute, (name, path))

    photos = dict(by_absolute_path.values())
    if len(photos) < len(by_absolute_path):
        # Two sources use one name, so all are named from the folder that holds them all.
        root = common_folder(by_absolute_path)
        photos = {
            _name_from(root, Path(absolute)): path
            for absolute, (_, path) in by_absolute_path.items()
        }
    return photos, all_had_photos


def _name_from(root: Path | None, file: Path) -> str:
    """With no root, as on two Windows drives, the drive or the server is the first folder."""
    if root:
        return file.relative_to(root).as_posix()
    return file.as_posix().replace(":", "").lstrip("/")


def _photos_of(source: Path, figures: FigureOutputs | None) -> dict[str, Path]:
    if not source.is_dir():
        return {source.name: source} if os.path.lexists(source) else {}
    photos = list_photos(source)
    if figures:
        photos = _without_earlier_figures(photos, figures.folder)
    return {path.relative_to(source).as_posix(): path for path in photos}


def _without_earlier_figures(photos: list[Path], folder: Path) -> list[Path]:
    """A figure is known by its content, not its name. Once it is labelled, it is a photo."""
    guard = OutputGuard(FIGURE_OUTPUT_KIND)
    folder_id = file_id(resolve_parent(folder))

    def is_earlier_figure(path: Path) -> bool:
        return (
            guard.is_unchanged_output(path)
            and folder_id in map(file_id, resolve_parent(path).parents)
            and not guard.project_photos.project_storing(path)
        )

    return [path for path in photos if not is_earlier_figure(path)]
