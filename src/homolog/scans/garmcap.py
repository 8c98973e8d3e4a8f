"""A garment's folder in the layout of the GarmCap data set (Lin et al. 2023)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats
from homolog.errors import FileError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.archives import read_arrays
from homolog.io.shapes import load
from homolog.io.shapes.colors import unit_colors
from homolog.scans.body import JOINTS, bones_of
from homolog.tables import read_numbers
from homolog.wrapping.result import Wrapped
from homolog.wrapping.wrap import wrap

_KIND = "one of GarmCap's packed scans"


@dataclass(frozen=True, eq=False)
class GarmCap:
    """One garment.

    Attributes:
        scans: the packed files by name, such as "G01_00000".
        template: the canonical template, in the colours of the scan that it was made from.
        weights: (n, 24) its skinning weights.
        joints: (24, 3) at rest; None if no SMPL model was given to find them with.
        leg_angle: the degrees by which each of the template's legs is spread.
    """

    scans: dict[str, Path]
    template: Shape
    weights: Floats
    joints: Floats | None
    leg_angle: float

    @staticmethod
    def read(folder: PathLike, *, body_model: PathLike | None = None, leg_angle: float = 0.0) -> "GarmCap":
        """`body_model` is the SMPL `.npz` file of the wearer's gender."""
        root = Path(folder)
        scans = {path.stem: path for path in sorted(root.glob("packed/[!.]*.npz"))}
        if not scans:
            raise FileError(f"{folder}: it has no packed/*.npz; give one garment's folder, such as G01.")
        mesh = load(root / "canonicalized_template.obj")
        twins = (scan for scan in map(_scan, scans.values()) if scan.vertices.shape == mesh.vertices.shape)
        if (twin := next(twins, None)) is None:
            raise FileError(
                f"{mesh.name}: no packed scan has its {len(mesh.vertices):,} vertices, so its colours are "
                "unknown; add the scan that it was made from."
            )
        template = Shape(mesh.vertices, mesh.faces, colors=twin.colors, name=mesh.name)
        joints = None if body_model is None else _joints(load(root / "smpl_template.ply"), body_model)
        return GarmCap(
            scans, template, read_numbers(root / "garment_template_weights.npy"), joints, leg_angle
        )

    def path(self, name: str) -> Path:
        if name not in self.scans:
            raise FileError(
                f"there is no packed scan {name!r}; give a name such as {next(iter(self.scans))}."
            )
        return self.scans[name]

    def scan(self, name: str) -> Shape:
        """The packed scan of that name, with its colours."""
        return _scan(self.path(name))

    def bones(self, name: str) -> Floats | None:
        """(24, 4, 4) from the template's pose to the scan's; None without the joints."""
        if self.joints is None:
            return None
        pose, shift = read_arrays(self.path(name), ("pose", "transl"), kind=_KIND).values()
        if (pose.size, shift.size) != (3 * len(JOINTS), 3):
            raise FileError(f"{self.path(name)}: pose and transl are not 72 and 3 numbers; give {_KIND}.")
        spread = np.zeros((len(JOINTS), 3))
        spread[1:3, 2] = np.radians([self.leg_angle, -self.leg_angle])
        posed, canonical = (
            bones_of(self.joints, Rotation.from_rotvec(each).as_matrix())
            for each in (pose.reshape(-1, 3), spread)
        )
        posed[:, :3, 3] += shift.ravel()
        return posed @ np.linalg.inv(canonical)

    def wrapped(self, name: str, *, seed: int = 0, device: str | None = None) -> Wrapped:
        """The template wrapped onto a scan, from its pose or, without the joints, from `match`."""
        weights = None if (bones := self.bones(name)) is None else self.weights
        return wrap(self.template, self.scan(name), weights=weights, bones=bones, seed=seed, device=device)


def _scan(path: Path) -> Shape:
    vertices, faces, colors = read_arrays(path, ("scan_v", "scan_f", "v_colors"), kind=_KIND).values()
    return Shape(vertices, faces, colors=unit_colors(colors.astype(float)), name=str(path))


def _joints(body: Shape, model: PathLike) -> Floats:
    regressor = read_arrays(model, ["J_regressor"], kind="an SMPL model saved with numpy.savez")[
        "J_regressor"
    ]
    if regressor.shape != (len(JOINTS), len(body.vertices)):
        raise FileError(
            f"{model}: J_regressor has shape {regressor.shape}, but {body.name} has {len(body.vertices):,} "
            "vertices; give SMPL with its 24 joints."
        )
    return regressor @ body.vertices
