"""What a worker does for one specimen of an atlas, and how references and fits lie in the store."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.batch.marks import deliver_marks, numbered
from homolog.batch.store import Entry, Facts, Store, key_of
from homolog.batch.tasks import SHOWN, THUMBNAIL, file_recipe, shape_digest, thumbnail_of
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.io.landmarks.sets import Form, LandmarkSet, read_landmark_set
from homolog.io.shapes import load, save
from homolog.io.shapes.original import is_ras
from homolog.io.spaces import in_space_of
from homolog.morphometrics.atlas import map_from
from homolog.morphometrics.instances import Instance, match_mean
from homolog.morphometrics.landmarks import combine_templates
from homolog.morphometrics.reference import Reference, profile_of

MEAN = "mean.ply"

_MESH, _REFERENCE, _INSTANCE = "mesh.npz", "reference.npz", "instance.npz"
# Slicer knows a markups file by this name. Nothing fetches it.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)


@dataclass(frozen=True)
class Specimen:
    """A file that can be used. `digest` is of all that it holds."""

    name: str
    path: Path
    digest: str
    profile: list[float]
    is_ras: bool


def survey(name: str, path: Path, store: Store) -> Specimen:
    shape = load(path)
    digest = shape_digest(shape)
    entry = store.kept(["profile", digest], lambda folder: {"profile": profile_of(shape)})
    return Specimen(name, path, digest, entry.facts["profile"], is_ras(shape))


def keep_mesh(mesh: Shape, store: Store) -> Entry:
    def make(folder: Path) -> Facts:
        np.savez(folder / _MESH, vertices=mesh.vertices, faces=mesh.faces)
        return {}

    return store.kept(["mesh", mesh.fingerprint], make)


def keep_reference(reference: Reference, folder: Path) -> Facts:
    np.savez(folder / _MESH, vertices=reference.shape.vertices, faces=reference.shape.faces)
    opposites = vars(reference.opposites) if reference.opposites else {}
    np.savez(folder / _REFERENCE, shared=reference.shared, **opposites)
    return {}


def read_reference(entry: Entry) -> Reference:
    with np.load(entry.folder / _REFERENCE) as arrays:
        opposites = {name: arrays[name] for name in arrays if name != "shared"}
        return Reference(_read_mesh(entry), arrays["shared"], Spots(**opposites) if opposites else None)


def fit(mesh: Entry, specimen: Specimen, store: Store, *, same_side: bool, seed: int) -> Entry:
    """A stored mesh or reference, laid on the specimen."""

    def make(folder: Path) -> Facts:
        found = match_mean(_read_mesh(mesh), load(specimen.path), same_side=same_side, seed=seed)
        facts = dict(vars(Instance.of(found)))
        np.savez(folder / _INSTANCE, vertices=facts.pop("vertices"), matched=facts.pop("matched"))
        (folder / THUMBNAIL).write_bytes(thumbnail_of(found, found.points))
        return facts

    return store.kept(["instance", mesh.key, specimen.digest, same_side, seed], make)


def read_instance(entry: Entry) -> Instance:
    with np.load(entry.folder / _INSTANCE) as arrays:
        return Instance(arrays["vertices"], arrays["matched"], **entry.facts)


@dataclass(frozen=True)
class Delivery:
    """What is wanted for every specimen.

    Attributes:
        rows: the vertices of the `reference` that are semilandmarks.
        template: a stored mean with the reference's mesh, and landmarks on it; or None.
    """

    reference: Entry
    rows: Indices
    estimate: bool
    template: Entry | None

    def landmarks(self) -> LandmarkSet | None:
        if self.template is None:
            return None
        folder = self.template.folder
        return read_landmark_set(folder / self.template.facts["landmarks"], load(folder / MEAN))

    def of(self, specimen: Specimen, fitted: Entry, known: Path | None, store: Store) -> Entry:
        """The specimen's own files. `known` holds the landmarks that it has already."""
        marks = self.template and self.template.key, known and file_recipe(known, specimen.path)
        names = specimen.name, specimen.path.name
        recipe = ["deliver", fitted.key, names, key_of(self.rows.tolist()), self.estimate, marks]
        return store.kept(recipe, partial(self._deliver, specimen, fitted, known))

    def _deliver(self, specimen: Specimen, fitted: Entry, known: Path | None, folder: Path) -> Facts:
        shape, instance, faces = load(specimen.path), read_instance(fitted), _read_mesh(self.reference).faces
        wrapped = folder / SHOWN / "wrapped" / f"{specimen.name}.ply"
        wrapped.parent.mkdir(parents=True)
        save(Shape(instance.vertices, faces[:, ::-1] if instance.mirrored else faces), wrapped)
        if specimen.is_ras:
            save(in_space_of(load(wrapped), shape), wrapped)
        points = (instance.vertices if self.estimate else instance.points)[self.rows]
        markups = folder / SHOWN / "semilandmarks" / f"{specimen.name}.mrk.json"
        write_markups(markups, shape, points, ~instance.matched[self.rows])
        if (marks := self.landmarks()) is None:
            return {}
        placed = combine_templates([map_from(marks.shape, instance, shape)], [marks], estimate=self.estimate)
        return deliver_marks(placed, known, folder, folder / SHOWN / "landmarks" / specimen.name)


def write_markups(path: Path, shape: Shape, points: Floats, lacking: Mask) -> None:
    """A shape's semilandmarks for Slicer. SlicerMorph reads a description of each."""
    labels = zip(numbered("S", len(points)), lacking & ~np.isnan(points[:, 0]), strict=True)
    controls = [{"label": label, "description": "estimated" * bool(is_guess)} for label, is_guess in labels]
    markup: Facts = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": controls}
    markup["display"] = {"pointLabelsVisibility": False, "glyphScale": 1.0}
    form = Form(path, json.dumps({"@schema": _SCHEMA, "markups": [markup]}).encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    LandmarkSet(shape, points, form=form).save(path)


def _read_mesh(entry: Entry) -> Shape:
    with np.load(entry.folder / _MESH) as arrays:
        return Shape(arrays["vertices"], arrays["faces"], name="the mean shape")
