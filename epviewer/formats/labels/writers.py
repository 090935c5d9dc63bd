"""Writing an export, with the writer that the table of formats names."""

from dataclasses import replace
from pathlib import Path

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.labels.writing.atomic_folder import write_folder_atomically
from epviewer.formats.labels.writing.export_context import ExportContext
from epviewer.outputs.guard import OutputGuard
from epviewer.util.errors import UserError


def write_labels(
    label_format: LabelFormat, destination: Path, context: ExportContext, guard: OutputGuard
) -> None:
    """Write the context's photos and labels as a file or a folder, which appears atomically."""
    writer = label_format.load_writer()
    if not label_format.is_folder:
        writer.write_file(context, destination, guard)
        return

    # labelme's files belong beside the photos. Other formats would add a copy of each.
    is_labelme = label_format is LabelFormat.LABELME
    has_photos = any(photo.path.is_relative_to(context.final_folder) for photo in context.photos)
    if has_photos and not is_labelme:
        raise UserError(f"{destination}: the project's photos are in it; choose another folder")
    beside_photos = is_labelme and context.photo_root == context.final_folder
    with write_folder_atomically(destination, guard, beside_photos) as temporary_folder:
        writer.write_folder(replace(context, temporary_folder=temporary_folder))
