"""A headless Blender with a profile of its own, into which the built extension is installed."""

import importlib
import os
import runpy
import subprocess
import tempfile

import numpy as np
import pytest

PROFILE = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = PROFILE.name  # Blender reads it when it is imported

import bpy  # noqa: E402
from scenes import COMMAND, ROOT  # noqa: E402

MODULE = "bl_ext.user_default.homolog"


@pytest.fixture(scope="session")
def addon(tmp_path_factory):
    package = runpy.run_path(ROOT / "blender/build.py")["build"](tmp_path_factory.mktemp("dist"))
    bpy.ops.extensions.package_install_files(
        filepath=str(package), repo="user_default", enable_on_install=True
    )
    yield importlib.import_module(MODULE)
    bpy.ops.preferences.addon_disable(module=MODULE)


@pytest.fixture
def preferences(addon):
    found = bpy.context.preferences.addons[MODULE].preferences
    found.command = str(COMMAND)
    return found


@pytest.fixture(autouse=True)
def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("shapes")
    subprocess.run([COMMAND.with_name("python"), ROOT / "blender/tests/make_shapes.py", path], check=True)
    return path


@pytest.fixture(scope="session")
def one(folder):
    """A creature's points, faces, places at rest, and partners on `other`, in another pose and mesh."""
    return dict(np.load(folder / "one.npz"))


@pytest.fixture(scope="session")
def other(folder):
    return dict(np.load(folder / "other.npz"))
