"""Build the Blender extension: python blender/build.py [FOLDER], by default into dist/."""

import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "blender" / "homolog_addon"


def build(folder: Path) -> Path:
    """Write the zip file into the folder, and return its path. It takes the package's version."""
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    manifest = (SOURCES / "blender_manifest.toml").read_text("utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"homolog-blender-{version}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("blender_manifest.toml", f'version = "{version}"\n{manifest}')
        for source in [ROOT / "LICENSE", *sorted(SOURCES.glob("*.py"))]:
            archive.write(source, source.name)
    return path


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist"))
