"""A loaded shape with new colours, UVs, materials or a skin, which keeps what it can of its file."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from homolog.geometry.shape import Material, Shape
from homolog.io.shapes.original import Original

if TYPE_CHECKING:
    from homolog.io.shapes.gltf.skins import Skin

_KEPT = ("missing", "colors", "uv", "materials", "face_materials", "name", "former_fingerprint")


@dataclass(frozen=True, eq=False)
class Relief(Material):
    """A material with a PNG image of tangent-space normals, against the frames of `io.shapes.tangents`."""

    normal_map: bytes = b""


@dataclass(frozen=True, eq=False)
class Restyled(Original):
    """The record of a file that no longer says how its shape looks. Its format is "" if there was no file.

    Attributes:
        changed: the names of the shape's attributes that are not the file's.
        skin: one to take the place of the file's.
    """

    changed: frozenset[str] = frozenset()
    skin: "Skin | None" = field(default=None, repr=False)


def restyled(shape: Shape, *, skin: "Skin | None" = None, **looks: Any) -> Shape:
    """The shape with new `colors`, `uv`, `materials` or `face_materials`, or a new skin."""
    record: dict[str, Any] = {"format": "", "content": b"", "changed": frozenset(), "skin": None}
    record |= vars(shape.original) if isinstance(shape.original, Original) else {}
    record |= {"changed": record["changed"].union(looks), "skin": skin or record["skin"]}
    kept = {name: getattr(shape, name) for name in _KEPT}
    return Shape(shape.vertices, shape.faces, **kept | looks, original=Restyled(**record))


def has_relief(shape: Shape) -> bool:
    return any(isinstance(material, Relief) for material in shape.materials)
