"""The window's title and its status line."""

from epviewer.util.text import format_count
from epviewer.workspace.session import Session, ViewKind


def window_title(session: Session) -> str:
    editor = session.editor
    row = editor.photo_index.row_of(editor.photo_name)
    count = len(editor.photo_index.filtered_names)
    among = f" ({row + 1:,} of {count:,})" if row is not None and count > 1 else ""
    return f"{editor.photo_name}{among} - epviewer" if editor.photo_name else "epviewer"


def status_line(session: Session) -> str:
    if session.progress:
        return session.progress.task
    standing = {ViewKind.LABEL: _labelling, ViewKind.PURSUE: _pursuing}.get(
        session.view, lambda _: ""
    )(session)
    return ".   ".join(filter(None, (session.editor.status_message, standing)))


def _labelling(session: Session) -> str:
    drafts = session.suggester.drafts
    tool = session.tools.current
    if session.suggester.fixing_id:
        return f"Draw this {session.editor.current_label} anew. {tool.hint}"
    if drafts and tool is session.tools.select:
        return f"{format_count(len(drafts), 'draft')}: Y accepts, X redraws, N rejects, a digit relabels"
    return tool.hint


def _pursuing(session: Session) -> str:
    playback = session.playback
    if not playback.shown_steps:
        return ""
    step = playback.shown_steps[-1]
    table = None
    times = f"networks {step.network_seconds:.2f} s, inference {step.inference_seconds:.2f} s"
    if step.belief and step.belief.is_table_stored:
        table = "the table and the camera are the stored homography's"
    elif step.belief and (step.belief.table or step.note):
        table = step.note or f"the table is about {step.belief.table_side:.1f} m across"
        table += "; the stored homography was not usable" * bool(session.runs.plane_marks)
    return "; ".join(filter(None, (f"This step: {times}", table)))
