"""Matching with regions left out: the shapes without them, and the map put back in the files' numbering."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Indices
from homolog.errors import MapError
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.maps.correspondence import Correspondence, Direction
from homolog.report.places import with_numbers


@dataclass(frozen=True, eq=False)
class Part:
    """The `shape` that some `vertices` and `faces` of a `whole` one make."""

    whole: Shape
    shape: Shape
    vertices: Indices
    faces: Indices

    @staticmethod
    def without(whole: Shape, region: Indices) -> "Part":
        """All but the region's vertices, the faces round them, and vertices that those alone held."""
        if not len(region):
            return Part(whole, whole, np.arange(len(whole.vertices)), np.arange(len(whole.faces)))
        kept = ~whole.missing
        kept[region] = False
        faces = np.flatnonzero(kept[whole.faces].all(axis=1))
        vertices = np.flatnonzero(kept) if whole.is_cloud else np.unique(whole.faces[faces])
        if not len(vertices):
            raise MapError(f"{whole.name}: all of it is painted; erase the part that is to be matched.")

        def rows(values: np.ndarray | None, which: Indices) -> np.ndarray | None:
            return None if values is None else values[which]

        shape = Shape(
            whole.vertices[vertices],
            np.searchsorted(vertices, whole.faces[faces]),
            colors=rows(whole.colors, vertices),
            uv=rows(whole.uv, faces),
            materials=whole.materials,
            face_materials=rows(whole.face_materials, faces),
            name=whole.name,
        )
        return Part(whole, shape, vertices, faces)

    def numbers(self, vertices: Indices) -> Indices:
        """The part's number for each vertex of the whole; -1 for one that it lacks, and for -1."""
        numbers = np.full(len(self.whole.vertices) + 1, -1)
        numbers[self.vertices] = np.arange(len(self.vertices))
        return numbers[vertices]


def between_wholes(found: Correspondence, source: Part, target: Part) -> Correspondence:
    """A map between two parts as one between their wholes, in which what they lack has no match."""
    if source.shape is source.whole and target.shape is target.whole:
        return found
    disputed = [
        [int(source.vertices[ours]), int(target.vertices[theirs])]
        for ours, theirs in found.settings.get("disputed_landmarks", ())
    ]
    parts = source, target
    doubts = [
        with_numbers(doubt, (source.shape, target.shape), lambda side, vertex: parts[side].vertices[vertex])
        for doubt in found.doubts
    ]
    return replace(
        found,
        source=source.whole,
        target=target.whole,
        forward=_direction(found.forward, source, target),
        backward=_direction(found.inverse().forward, target, source),
        settings={**found.settings, "disputed_landmarks": disputed, "doubts": doubts},
        alternatives=tuple(between_wholes(other, source, target) for other in found.alternatives),
    )


def _direction(way: Direction, start: Part, end: Part) -> Direction:
    rows = start.numbers(np.arange(len(start.whole.vertices)))
    spots = way.spots[rows]
    faces, corners = np.append(end.faces, -1)[spots.faces], np.append(end.vertices, -1)[spots.corners]
    return Direction(Spots(faces, corners, spots.weights), way.confidence[rows]).only(rows >= 0)
