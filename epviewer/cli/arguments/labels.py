"""The arguments of the commands for labels and homographies, which need no model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from epviewer.cli.arguments.common import ForceOption, ImagesOption, ProjectArgument
from epviewer.cli.console import progress_bar
from epviewer.formats.common.label_formats import (
    READABLE_FORMATS,
    WRITABLE_FORMATS,
    LabelFormat,
    default_export_format,
)
from epviewer.services.requests import ExportRequest, ImportRequest
from epviewer.util.text import format_list

# The limits of a length in metres, or of a focal length in pixels.
MIN_SIZE = 1e-6
MAX_SIZE = 1e7

_FILE_FORMATS = [label_format for label_format in WRITABLE_FORMATS if not label_format.is_folder]


def import_labels(
    project: ProjectArgument,
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A file, a folder or a ZIP file of labels.")
    ],
    images: ImagesOption = None,
    form: Annotated[
        LabelFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"{format_list(READABLE_FORMATS, 'or')}. Default: told from the content.",
        ),
    ] = None,
    ids: Annotated[
        Path | None,
        typer.Option(metavar="COCO", help="The file whose ids a bare list of detections uses."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would change, and change nothing.")
    ] = False,
    rescale: Annotated[
        bool, typer.Option("--rescale", help="Take the labels of photos that were resized.")
    ] = False,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE",
            help="Leave out drafts that score less. Default: 0.1 for detect's output, else none.",
        ),
    ] = None,
) -> None:
    """Bring other tools' labels into a project.

    The project is created if need be. An export that was corrected elsewhere updates the shapes
    that it came from, and other labels are added. 'epviewer undo' takes an import back.

    \b
    Examples:
      epviewer import my-photos/ labels-from-cvat/
      epviewer import tables.epv instances.json --images photos/
      epviewer import my-photos/ corrected.zip --dry-run
    """
    from epviewer.cli.projects import run_import

    request = ImportRequest(
        project,
        source,
        images=images,
        format=form,
        ids_file=ids,
        rescale=rescale,
        threshold=threshold,
    )
    with progress_bar() as on_progress:
        succeeded = run_import(request, dry_run, on_progress)
    raise typer.Exit(0 if succeeded else 1)


def export(
    project: ProjectArgument,
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT", help=f"A file for {format_list(_FILE_FORMATS)}; else a folder."
        ),
    ],
    form: Annotated[
        LabelFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"{format_list(WRITABLE_FORMATS, 'or')}. csv has the homographies, and objects "
            "each object's place and size. Default: coco, or csv if OUT ends in .csv.",
        ),
    ] = None,
    done: Annotated[
        bool, typer.Option("--done", help="Only the photos that are done, as for yolo.")
    ] = False,
    drafts: Annotated[
        bool, typer.Option("--drafts", help="Drafts too, with their scores and homographies.")
    ] = False,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE",
            help="Leave out drafts that score less. Default: 0.4 for masks and objects, else none.",
        ),
    ] = None,
    force: ForceOption = False,
    photos: Annotated[
        bool, typer.Option(help="Whether the export gets copies of the photos.")
    ] = True,
) -> None:
    """Write a project's labels for other tools.

    Drafts are left out, unless you add --drafts.

    \b
    Examples:
      epviewer export my-photos/ labels.json
      epviewer export my-photos/ dataset/ --format yolo
      epviewer export my-photos/ masks/ --format masks --done
      epviewer export my-photos/ sizes.csv --format objects --drafts
    """
    from epviewer.cli.projects import run_export

    form = form or default_export_format(out)
    if not form.is_writable:
        raise typer.BadParameter(f"{form.display_name} can only be imported", param_hint="--format")
    request = ExportRequest(
        out,
        form,
        force=force,
        with_photos=photos,
        done_only=done,
        with_drafts=drafts,
        threshold=threshold,
    )
    with progress_bar() as on_progress:
        succeeded = run_export(project, request, on_progress)
    raise typer.Exit(0 if succeeded else 1)


def check(project: ProjectArgument) -> None:
    """Verify a project and its photos. Nothing is changed.

    \b
    Example:
      epviewer check my-photos/
    """
    from epviewer.cli.projects import run_check

    with progress_bar() as on_progress:
        succeeded = run_check(project, on_progress)
    raise typer.Exit(0 if succeeded else 1)


def _check_positive(value: float | None) -> float | None:
    if value is not None and not MIN_SIZE < value < MAX_SIZE:
        raise typer.BadParameter("it must be a positive number")
    return value


def _size_option(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text, callback=_check_positive)


def calibrate(
    photo: Annotated[
        Path, typer.Argument(metavar="PHOTO", help="A photo of a table or another rectangle.")
    ],
    corners: Annotated[
        str,
        typer.Option(
            metavar='"X,Y X,Y X,Y X,Y"', help="The corners in pixels, in order, either way round."
        ),
    ],
    length: Annotated[float | None, _size_option("M", "Metres from corner 1 to 2.")] = None,
    width: Annotated[float | None, _size_option("M", "Metres from corner 1 to 4.")] = None,
    focal: Annotated[
        float | None,
        _size_option("PX", "The focal length in pixels. Default: from EXIF and the corners."),
    ] = None,
    principal: Annotated[
        str | None,
        typer.Option(metavar="X,Y", help="The principal point. Default: near the photo's centre."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find a rectangle's homography from its corners.

    It prints the homography, the focal length and the proportions, with their 95% range.

    \b
    Example:
      epviewer calibrate table.jpg --width 0.9 \\
        --corners="212,388 1410,371 1236,102 395,110"
    """
    from epviewer.cli.calibrate import parse_points_option, print_calibration

    principal_point = (
        None if principal is None else parse_points_option(principal, 1, "--principal")[0]
    )
    corner_points = parse_points_option(corners, 4, "--corners")
    print_calibration(photo, corner_points, length, width, focal, principal_point, as_json)
