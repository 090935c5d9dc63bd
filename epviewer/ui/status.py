"""The window's title and its status line."""

from epviewer.scene.words import counted
from epviewer.workspace.desk import Desk, View


def window_title(desk: Desk) -> str:
    bench = desk.bench
    row, count = bench.library.row_of(bench.name), len(bench.library.shown)
    among = f" ({row + 1:,} of {count:,})" if row is not None and count > 1 else ""
    return f"{bench.name}{among} - epviewer" if bench.name else "epviewer"


def status_line(desk: Desk) -> str:
    if desk.activity:
        return desk.activity.task
    standing = {View.LABEL: _labelling, View.PURSUE: _pursuing}.get(desk.view, lambda _: "")(desk)
    return ".   ".join(filter(None, (desk.bench.note, standing)))


def _labelling(desk: Desk) -> str:
    drafts, tool = desk.suggesting.drafts, desk.tools.current
    if desk.suggesting.fixing:
        return f"Draw this {desk.bench.label} anew. {tool.hint}"
    if drafts and tool is desk.tools.select:
        return f"{counted(len(drafts), 'draft')}: Y accepts, X redraws, N rejects, a digit relabels"
    return tool.hint


def _pursuing(desk: Desk) -> str:
    playback = desk.playback
    if not playback.shown:
        return ""
    step, table = playback.shown[-1], None
    times = f"networks {step.network_seconds:.2f} s, inference {step.inference_seconds:.2f} s"
    if step.belief and step.belief.table_stored:
        table = "the table and the camera are the stored homography's"
    elif step.belief and (step.belief.table or step.note):
        table = step.note or f"the table is about {step.belief.table_side:.1f} m across"
        table += "; the stored homography was not usable" * bool(desk.runs.marks)
    return "; ".join(filter(None, (f"This step: {times}", table)))
