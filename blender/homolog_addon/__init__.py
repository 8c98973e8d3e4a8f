"""Homolog in Blender. The add-on hands arrays to the installed `homolog` command, which does all the work."""

import bpy

from . import operators, panel, settings

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (*settings.CLASSES, *operators.CLASSES, *panel.CLASSES)
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.homolog = bpy.props.PointerProperty(type=settings.Options)


def unregister() -> None:
    operators.stop()
    del bpy.types.Scene.homolog
    _unregister_classes()
