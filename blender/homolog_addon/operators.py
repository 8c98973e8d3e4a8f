"""The buttons. A click runs a job while Blender goes on; a script's call waits for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar

import bpy

from .jobs import Job, Refusal, Report, Task
from .landmarks import add_landmark
from .settings import homolog_command
from .transferring import transfer
from .wrapping import wrap

TICK = 0.1  # seconds between looks at the command


@dataclass
class Status:
    """The one job that may be running, and the report of the last. Undo leaves them alone."""

    job: Job | None = None
    report: Report = field(default_factory=Report)


status = Status()


def stop() -> None:
    if status.job:
        status.job.close()
    status.job = None


def selected_pair(context: bpy.types.Context) -> tuple[bpy.types.Object, bpy.types.Object] | None:
    """The active mesh, which is the one that changes, and the other selected mesh."""
    chosen = [each for each in context.selected_objects if each.type == "MESH"]
    if len(chosen) != 2 or context.active_object not in chosen:
        return None
    return context.active_object, chosen[chosen[0] == context.active_object]


class _OnPair:
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Homolog is still working" if status.job else "Select two meshes in Object Mode")
        return not status.job and context.mode == "OBJECT" and selected_pair(context) is not None


class _JobOperator(_OnPair):
    task: Callable[[bpy.types.Object, bpy.types.Object, Path], Task]

    def execute(self, context: bpy.types.Context) -> set[str]:
        while (outcome := self._step(context, wait=True)) is None:
            pass
        return outcome

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if outcome := self._step(context, wait=False):
            return outcome
        self._job, self._timer = (
            status.job,
            context.window_manager.event_timer_add(TICK, window=context.window),
        )
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        outcome = None
        if status.job is not self._job:
            outcome = {"CANCELLED"}
        # Leaving Edit Mode would write over a result, and another mode's undo would not take it back.
        elif event.type == "TIMER" and context.mode == "OBJECT" and not _is_mid_gesture(context):
            outcome = self._step(context, wait=False)
        if outcome:
            context.window_manager.event_timer_remove(self._timer)
            _redraw(context)
        return outcome or {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender calls this when it opens another file or quits."""
        context.window_manager.event_timer_remove(self._timer)
        stop()

    def _step(self, context: bpy.types.Context, *, wait: bool) -> set[str] | None:
        """Start or advance the job. Once it is over, returns the operator's outcome."""
        going = False
        try:
            status.job = status.job or Job(
                homolog_command(context), partial(self.task, *selected_pair(context))
            )
            going = not status.job.advance(wait=wait)
            status.report, outcome = status.job.report, {"FINISHED"}
        except (Refusal, OSError) as error:
            status.report, outcome = Report(warnings=[str(error)], failed=True), {"CANCELLED"}
        finally:
            if not going:
                stop()
        if going:
            return None
        if status.report.warnings:
            self.report({"ERROR" if status.report.failed else "WARNING"}, " ".join(status.report.warnings))
        return outcome


def _is_mid_gesture(context: bpy.types.Context) -> bool:
    """Whether the user is dragging something, which an undo step would cut in two."""
    return any(each.bl_idname.startswith("TRANSFORM_OT") for each in context.window.modal_operators)


def _redraw(context: bpy.types.Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


class Wrap(_JobOperator, bpy.types.Operator):
    """Lay the active mesh on the other selected mesh, as a new shape key"""

    bl_idname, bl_label = "homolog.wrap", "Wrap"
    task = staticmethod(wrap)


class Transfer(_JobOperator, bpy.types.Operator):
    """Add the other selected mesh's data to the active mesh"""

    bl_idname, bl_label = "homolog.transfer", "Transfer"
    task = staticmethod(transfer)


class AddLandmark(_OnPair, bpy.types.Operator):
    """Put this mesh's next landmark at the 3D cursor"""

    bl_idname, bl_label = "homolog.add_landmark", "Add Landmark"

    on_active: bpy.props.BoolProperty(name="On the Active Mesh", default=True)

    def execute(self, context: bpy.types.Context) -> set[str]:
        add_landmark(selected_pair(context)[not self.on_active], context)
        return {"FINISHED"}


class Cancel(bpy.types.Operator):
    """Stop Homolog, and leave the meshes as they are"""

    bl_idname, bl_label = "homolog.cancel", "Cancel"

    def execute(self, context: bpy.types.Context) -> set[str]:
        stop()
        return {"FINISHED"}


CLASSES = (Wrap, Transfer, AddLandmark, Cancel)
