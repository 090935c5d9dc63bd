"""The window's title and its status line."""

from epviewer.pursuit.narration import table_note
from epviewer.util.text import format_count, with_native_keys
from epviewer.workspace.project.demo import is_demo_copy
from epviewer.workspace.session import Session, ViewKind

PREPARING_HINT = "The first time, the networks take some minutes. You can draw meanwhile"
DEMO_HINT = "This is the demo: Space plays it, and File > Open folder labels your own photos"


def window_title(session: Session) -> str:
    editor = session.editor
    if not editor.photo_name:
        return "epviewer"
    row = editor.photo_index.row_of(editor.photo_name)
    count = len(editor.photo_index.filtered_names)
    if row is None or count <= 1:
        return f"{editor.photo_name} - epviewer"
    return f"{editor.photo_name} ({row + 1:,} of {count:,}) - epviewer"


def status_line(session: Session) -> str:
    """The job in progress, or else the latest message and what the current view has to say."""
    progress = session.progress
    if progress and not session.is_progress_of_drafting:
        return progress.task
    parts = [progress.task if progress else None, session.editor.status_message]
    if session.view is ViewKind.LABEL and session.drafter.is_preparing:
        parts.append(PREPARING_HINT)
    elif session.view is ViewKind.LABEL:
        parts.append(with_native_keys(_label_hint(session)))
    elif session.view is ViewKind.PURSUE:
        if is_demo_copy(session.editor.opened_path):
            parts.append(DEMO_HINT)
        parts.append(_step_summary(session))
    return ".   ".join(part for part in parts if part)


def _label_hint(session: Session) -> str:
    drafts = session.suggester.drafts
    tool = session.tools.current
    if session.suggester.fixing_id:
        return f"Draw this {session.editor.current_label} anew. {tool.hint}"
    plane = session.editor.photo_labels.plane
    warning = "The top is unsure. " if plane and plane.draft and plane.unsure else ""
    if drafts and tool is session.tools.select:
        count = format_count(len(drafts), "draft")
        return f"{warning}{count}: Shift+W accepts all and goes on; Y accepts, N rejects, X redraws"
    return warning + tool.hint


def _step_summary(session: Session) -> str:
    """How long the shown step took, and what it knows of the table."""
    if not session.playback.shown_steps:
        return ""
    step = session.playback.shown_steps[-1]
    parts = [
        f"This step: networks {step.network_seconds:.2f} s, "
        f"inference {step.inference_seconds:.2f} s"
    ]
    if step.belief and step.belief.is_table_stored:
        parts.append("the table and the camera are the stored homography's")
    elif step.belief and (step.belief.table or step.note):
        size_text = f"the table has about {step.belief.table_side**2:.1f} m²"
        parts.append(table_note(step) or size_text)
        if session.runs.plane_marks:
            parts.append("the stored homography was not usable")
    return "; ".join(parts)
