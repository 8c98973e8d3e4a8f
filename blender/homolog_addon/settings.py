"""The add-on's preference, and the options that are saved with a scene."""

import shutil
from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty

from .jobs import Refusal


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    command: StringProperty(
        name="Command",
        description="The homolog program. Leave it empty to look for it on the PATH",
        subtype="FILE_PATH",
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "command")


class Options(bpy.types.PropertyGroup):
    free_group: StringProperty(
        name="Free",
        description="A vertex group of the template that the scan does not attract: weights of 0.5 or more",
    )
    uvs: BoolProperty(name="UVs", description="The active UV map")
    vertex_groups: BoolProperty(name="Vertex Groups", default=True)
    shape_keys: BoolProperty(name="Shape Keys")
    colors: BoolProperty(name="Colors", description="The active color attribute")
    aligned: BoolProperty(
        name="Already Aligned",
        description="The meshes lie on each other, as clothes on a body, so they need no matching",
    )


def homolog_command(context: bpy.types.Context) -> Path:
    chosen = context.preferences.addons[__package__].preferences.command
    found = shutil.which(Path(chosen).expanduser() if chosen else "homolog")
    if not found:
        raise Refusal(
            f"{chosen or 'The homolog command'} was not found. Install Homolog, and give the command's path "
            "under Preferences > Add-ons > Homolog."
        )
    return Path(found).absolute()


CLASSES = (Preferences, Options)
