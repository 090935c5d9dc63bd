"""Which photos `epviewer detect` reads, and which files it may write."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from epviewer.cli.console import print_message
from epviewer.formats.results.journal import check_journal
from epviewer.outputs.guard import OutputGuard, has_photo_suffix, resolve_parent
from epviewer.outputs.manifest import fold_name
from epviewer.outputs.project_files import file_id
from epviewer.photos.listing import list_photos
from epviewer.util.errors import UserError

DETECTIONS_OUTPUT_KIND = "detections"
FIGURE_OUTPUT_KIND = "figure"


@dataclass(frozen=True)
class FigureOutputs:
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
        return self.figures.paths_for(name) if self.figures else []


class DetectOutputGuards:
    """One for the detections and one for the figures. Making them checks every output's name."""

    def __init__(self, to: DetectOutputs, names: Iterable[str], inputs: Sequence[Path]) -> None:
        self.detections = OutputGuard(DETECTIONS_OUTPUT_KIND, to.force, inputs)
        self.figures = OutputGuard(FIGURE_OUTPUT_KIND, to.force, inputs)
        if os.path.isdir(to.out) or has_photo_suffix(to.out):
            raise UserError(
                f"{to.out}: --out needs the name of a JSON file, not of a folder or a photo"
            )
        figures = [path for name in names for path in to.figure_paths(name)]
        out = fold_name(str(resolve_parent(to.out)))
        if to.figures and any(
            fold_name(str(resolve_parent(path))) == out for path in (to.figures.folder, *figures)
        ):
            raise UserError(f"{to.out}: --figures needs that name too; choose another")
        self.detections.check(to.out)
        self.figures.check(*figures)
        check_journal(to.out, self.detections, to.resume)

    @property
    def notes(self) -> list[str]:
        return [*self.detections.notes, *self.figures.notes]


def collect_photos(
    sources: Sequence[Path], figures: FigureOutputs | None
) -> tuple[dict[str, Path], bool]:
    """Each photo once, by its `file_name`, and whether every source had some."""
    found: dict[str, tuple[str, Path]] = {}
    complete = True
    for source in sources:
        named = _photos_of(source, figures)
        if not named:
            print_message(
                f"{source}: {'no photos in it' if source.is_dir() else 'no such file or folder'}"
            )
            complete = False
        for name, path in named.items():
            found.setdefault(os.path.abspath(path), (name, path))  # noqa: PTH100 (keeps links)

    photos = dict(found.values())
    if len(photos) < len(found):
        # Two sources use one name, so all are named from the folder that holds them all.
        root = os.path.commonpath(list(found))
        photos = {Path(full).relative_to(root).as_posix(): p for full, (_, p) in found.items()}
    return photos, complete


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
