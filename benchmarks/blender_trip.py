"""How long the Blender extension's Wrap takes, from the click to the new shape key.

.venv-blender/bin/python benchmarks/blender_trip.py FOLDER...

`make test-blender` makes that environment. Each folder holds a template.ply and a scan.ply.
"""

import os
import runpy
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main(scratch: Path) -> None:
    os.environ["BLENDER_USER_RESOURCES"] = str(scratch)  # Blender reads it when it is imported
    import bpy

    package = runpy.run_path(ROOT / "blender/build.py")["build"](scratch)
    bpy.ops.extensions.package_install_files(
        filepath=str(package), repo="user_default", enable_on_install=True
    )
    module = "bl_ext.user_default.homolog"
    bpy.context.preferences.addons[module].preferences.command = str(ROOT / ".venv/bin/homolog")
    for folder in map(Path, sys.argv[1:]):
        bpy.ops.wm.read_homefile(use_empty=True)
        for name in ("scan.ply", "template.ply"):
            bpy.ops.wm.ply_import(filepath=str(folder / name))
        bpy.ops.object.select_all(action="SELECT")
        started = time.perf_counter()
        bpy.ops.homolog.wrap()
        print(f"{len(bpy.context.object.data.vertices):,} vertices: {time.perf_counter() - started:.2f} s")
    bpy.ops.preferences.addon_disable(module=module)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
