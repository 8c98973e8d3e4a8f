"""Make the atlas of some generated thigh bones, landmark the two that it suggests, and then all the rest."""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import homolog
from homolog.generated.figures import specimen, true_map
from homolog.generated.kinds import BONE

MILLIMETRES = 220
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
# Each landmark is the template's vertex nearest one of these places.
PLACES = {
    "head": (-0.32, 2.0, 0.04),
    "greater trochanter": (0.1, 1.98, -0.03),
    "lesser trochanter": (-0.08, 1.63, -0.12),
    "midshaft": (0.0, 1.0, 0.12),
    "medial condyle": (-0.14, 0.05, -0.2),
    "lateral condyle": (0.09, 0.08, -0.18),
    "trochlea": (-0.02, 0.12, 0.14),
}


def save_landmarks(points: np.ndarray, path: Path) -> None:
    """As 3D Slicer saves a list of points."""
    marks = [{"label": name, "position": point.tolist()} for name, point in zip(PLACES, points, strict=True)]
    markups = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": marks}
    path.write_text(json.dumps({"@schema": SCHEMA, "markups": [markups]}, indent=2))


def make_collection(folder: Path, count: int, vertices: int) -> None:
    """Write a plain bone as a template, the specimens, a table of them, and everyone's true landmarks.

    Every fourth specimen is of the other side.
    """
    template = specimen(BONE, vertices=vertices)
    chosen = [np.linalg.norm(template.rest - place, axis=1).argmin() for place in PLACES.values()]
    points = MILLIMETRES * template.shape.vertices
    for name in ("specimens", "marks"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    homolog.save(template.shape.with_vertices(points), folder / "template.ply")
    save_landmarks(points[chosen], folder / "template.mrk.json")

    rows = ["specimen,site,length"]
    for number in range(1, count + 1):
        bone = specimen(BONE, pose=number, build=number, vertices=vertices + 50 * number, seed=number)
        side = 1 if number % 4 else -1
        as_scanned = Rotation.from_quat(np.random.default_rng(number).normal(size=4))
        points = as_scanned.apply(MILLIMETRES * bone.shape.vertices * (side, 1, 1))
        homolog.save(
            homolog.Shape(points, bone.shape.faces[:, ::side]), folder / f"specimens/femur_{number}.ply"
        )
        save_landmarks(points[true_map(template, bone)[chosen]], folder / f"marks/femur_{number}.mrk.json")
        length = MILLIMETRES * np.ptp(bone.shape.vertices[:, 1])
        rows.append(f"femur_{number},{'north' if number % 2 else 'south'},{length:.0f}")
    (folder / "specimens.csv").write_text("\n".join([*rows, ""]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("femurs"))
    parser.add_argument("--count", type=int, default=8, help="of specimens, at least 4")
    parser.add_argument("--vertices", type=int, default=3000, help="of each")
    options = parser.parse_args()
    folder = options.folder
    make_collection(folder, options.count, options.vertices)

    made = homolog.run_atlas(folder / "specimens", folder / "atlas", table=folder / "specimens.csv")
    first, second = (made.names[row] for row in made.atlas.suggested[:2])
    print(f"The atlas suggests {first} and {second}. Their true landmarks stand in for yours.")

    done = homolog.run_batch(
        job="landmarks",
        template=folder / f"specimens/{first}.ply",
        landmarks=folder / f"marks/{first}.mrk.json",
        templates=[folder / f"specimens/{second}.ply"],
        template_landmarks=[folder / f"marks/{second}.mrk.json"],
        targets=folder / "specimens",
        known_landmarks=folder / "marks/{stem}.mrk.json",
        output=folder / "results",
    )
    for outcome in done.outcomes:
        if outcome.error is not None:
            print(f"{outcome.name}  {outcome.status}  error {outcome.error:.1f} mm")
    print(f"Open {made.folder / 'atlas.html'} and {done.folder / 'report.html'}")


if __name__ == "__main__":
    main()
