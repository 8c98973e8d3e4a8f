"""Install Homolog in a fresh environment outside the checkout, and run every command of the base install.

By default it builds dist/ and installs the wheel. With --git, pip installs the last commit instead.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ("*.py", "py.typed", "*.css", "*.html", "*.js", "three/LICENSE", "three/README.md")
BESIDE_THE_SOURCE = {
    ".gitignore",
    "CHANGELOG.md",
    "CITATION.cff",
    "LICENSE",
    "PKG-INFO",
    "README.md",
    "pyproject.toml",
}
PAIR = "source.ply target.ply"
# Each command, and a file that it must leave. The demo runs `match` and `wrap`.
COMMANDS = {
    "demo -o .": "demo.png",
    f"view map.npz {PAIR} -o page.html": "page.html",
    f"view map.npz {PAIR} -o picture.png": "picture.png",
    f"refine {PAIR} --initial truth.txt -o refined.npz": "refined.npz",
    f"evaluate refined.npz {PAIR} --truth truth.txt --plot curve.png": "curve.png",
    "transfer wrapped.ply template.ply scan.ply --reverse -o painted.glb": "painted.glb",
    f"batch match {PAIR} --workers 1 -o batch": "batch/report.html",
}


def run(*command: str | Path, folder: Path, **variables: str) -> None:
    """Show a line for the command, and its output only if it fails."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    started, line = time.perf_counter(), " ".join(Path(word).name or "." for word in command)
    done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{line} failed:\n{done.stdout}{done.stderr}")
    print(f"{time.perf_counter() - started:5.0f} s  {line}", flush=True)


def build(python: Path, folder: Path) -> Path:
    """Make the sdist, and the wheel from it. The builder is kept out of the environment under test."""
    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    run(python, "-m", "pip", "install", "--target", "builder", "build", folder=folder)
    run(python, "-m", "build", ROOT, folder=folder, PYTHONPATH=str(folder / "builder"))
    (sdist,), (wheel,) = ROOT.glob("dist/*.tar.gz"), ROOT.glob("dist/*.whl")
    check_contents(sdist, wheel)
    return wheel


def check_contents(sdist: Path, wheel: Path) -> None:
    """Both hold all of the source, and besides that only metadata."""
    source = {path.relative_to(ROOT).as_posix() for kind in SOURCE for path in (ROOT / "src").rglob(kind)}
    with tarfile.open(sdist) as packed, zipfile.ZipFile(wheel) as zipped:
        in_sdist = {name.partition("/")[2] for name in packed.getnames()}
        in_wheel = {f"src/{name}" for name in zipped.namelist() if ".dist-info/" not in name}
    for archive, odd in ((sdist, in_sdist ^ (source | BESIDE_THE_SOURCE)), (wheel, in_wheel ^ source)):
        if odd:
            raise SystemExit(f"{archive.name} lacks these, or should not hold them: {', '.join(sorted(odd))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="install with pip install git+file://...")
    parser.add_argument("--constraints", type=Path, default=ROOT / "constraints.txt", help="versions for pip")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="homolog-") as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True)
        programs = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
        python = programs / "python"
        package = f"git+{ROOT.as_uri()}" if options.git else build(python, folder)
        pins = options.constraints.resolve()
        run(python, "-m", "pip", "install", "--no-compile", "--constraint", pins, package, folder=folder)
        if any((folder / "venv").glob("**/site-packages/torch")):
            raise SystemExit("The base install brought PyTorch with it.")
        for line, output in COMMANDS.items():
            run(programs / "homolog", *line.split(), folder=folder, HOMOLOG_CACHE=str(folder / "cache"))
            if not (folder / output).is_file():
                raise SystemExit(f"homolog {line} wrote no {output}")


if __name__ == "__main__":
    main()
