"""The Homolog tab in the 3D viewport's sidebar."""

import textwrap

import bpy

from .landmarks import empties
from .operators import selected_pair, status

LETTER_WIDTH = 7  # pixels; labels do not wrap by themselves


class Panel(bpy.types.Panel):
    bl_idname, bl_label, bl_category = "HOMOLOG_PT_panel", "Homolog", "Homolog"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"

    def draw(self, context: bpy.types.Context) -> None:
        if status.job:
            waiting = "" if context.mode == "OBJECT" else " The result waits for Object Mode."
            _paragraph(self.layout, context, f"Working…{waiting}")
            self.layout.operator("homolog.cancel")
            return
        _report(self.layout, context)
        if pair := selected_pair(context):
            _landmarks(self.layout.box(), *pair)
            _wrap(self.layout.box(), context, *pair)
            _transfer(self.layout.box(), context, *pair)
        else:
            _paragraph(self.layout, context, "Select two meshes. The one that is selected last will change.")


def _landmarks(layout: bpy.types.UILayout, active: bpy.types.Object, other: bpy.types.Object) -> None:
    ours, theirs = empties(active).keys(), empties(other).keys()
    unpaired = f", {len(ours ^ theirs)} unpaired" if ours ^ theirs else ""
    layout.label(text=f"Landmark pairs: {len(ours & theirs)}{unpaired}")
    row = layout.row(align=True)
    for item in (active, other):
        button = row.operator("homolog.add_landmark", text=item.name, icon="ADD", translate=False)
        button.on_active = item == active


def _wrap(
    layout: bpy.types.UILayout, context: bpy.types.Context, template: bpy.types.Object, scan: bpy.types.Object
) -> None:
    layout.label(text=f"Lay {template.name} on {scan.name}")
    layout.prop_search(context.scene.homolog, "free_group", template, "vertex_groups")
    layout.operator("homolog.wrap")


def _transfer(
    layout: bpy.types.UILayout,
    context: bpy.types.Context,
    receiver: bpy.types.Object,
    giver: bpy.types.Object,
) -> None:
    layout.label(text=f"From {giver.name} to {receiver.name}")
    column = layout.column(align=True)
    for name in ("uvs", "vertex_groups", "shape_keys", "colors"):
        column.prop(context.scene.homolog, name)
    layout.prop(context.scene.homolog, "aligned")
    layout.operator("homolog.transfer")


def _report(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    for warning in status.report.warnings:
        box = layout.box()
        box.alert = True
        _paragraph(box, context, warning)
    rows = [f"{name.capitalize()}: {value}" for name, value in status.report.figures.items()]
    _paragraph(layout, context, *rows)


def _paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, *texts: str) -> None:
    column = layout.column(align=True)
    letters = int(context.region.width / (LETTER_WIDTH * context.preferences.system.ui_scale)) - 6
    for text in texts:
        for line in textwrap.wrap(text, max(letters, 12)):
            column.label(text=line)


CLASSES = (Panel,)
