"""Write folders of generated pairs, with their truth and landmarks, for benchmarks/matching.py."""

import argparse
from collections.abc import Iterator
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
from other_kinds import OTHER_KINDS

import homolog
from homolog.files import write_whole
from homolog.generated.clouds import cloud, cloud_with_object, one_sided_cloud
from homolog.generated.figures import Specimen, specimen, true_map
from homolog.generated.kinds import KINDS
from homolog.geometry.geodesics import distances_from
from homolog.geometry.mesh import Mesh
from homolog.render.camera import direction

LANDMARKS = 5
Pair = tuple[tuple[str, Specimen], tuple[str, Specimen]]


def specimens(kind: str, count: int, vertices: int) -> list[tuple[str, Specimen]]:
    """Each in its own pose and meshing. The first two share a build; the rest have their own."""
    return [
        (
            f"{kind}_{i}",
            specimen(KINDS[kind], pose=i + 1, build=max(i - 1, 0), vertices=vertices + 150 * i, seed=i),
        )
        for i in range(count)
    ]


def scanned_pairs(how: str, meshes: dict[str, list[tuple[str, Specimen]]]) -> Iterator[Pair]:
    """From a cloud of each specimen to the mesh of the next."""
    for kind in ("creature",) if how == "holding" else ("creature", "hand", "animal"):
        for i, (name, whole) in enumerate(meshes[kind]):
            if how == "holding":
                side = "right" if i % 2 else "left"
                hand = next(part for part in KINDS[kind] if part.name == f"{side} hand")
                points = cloud_with_object(whole, np.subtract(hand.capsules[0].end, (0, 0.05, 0)), seed=i)
            elif how == "one_sided":
                azimuth = (90 if kind == "animal" else 0) + (0, 35, -35, 180)[i % 4]
                points = one_sided_cloud(whole, direction(azimuth, 10), seed=i)
            else:
                points = cloud(whole, seed=i)
            yield (f"{name}_cloud", points), meshes[kind][(i + 1) % len(meshes[kind])]


def other_pairs(count: int, vertices: int) -> Iterator[Pair]:
    """Of each other kind, each specimen to the next. They differ much in build."""
    for kind, figure in (OTHER_KINDS | {"hand": KINDS["hand"]}).items():
        options = [
            {"pose": i, "build": i, "vertices": vertices + 150 * i, "seed": i} for i in range(1, count + 1)
        ]
        named = [(f"{kind}_{each['seed']}", specimen(figure, spread=0.28, **each)) for each in options]
        yield from pairwise(named)


def landmarks(target: Specimen, truth: np.ndarray) -> np.ndarray:
    """(5, 2) true pairs, spread as far apart along the surface as the source's extent allows."""
    graph, known = Mesh(target.rest, target.shape.faces).graph, np.flatnonzero(truth >= 0)

    def farthest_from(vertices: list[int]) -> int:
        return known[distances_from(graph, truth[vertices]).min(axis=0)[truth[known]].argmax()]

    chosen = [farthest_from([known[0]])]
    while len(chosen) < LANDMARKS:
        chosen.append(farthest_from(chosen))
    return np.column_stack([chosen, truth[chosen]])


def write_text(path: Path, rows: object) -> None:
    with write_whole(path) as stream:
        np.savetxt(stream, np.asarray(rows), fmt="%s")


def write_set(folder: Path, pairs: list[Pair]) -> None:
    for part in ("shapes", "truth", "landmarks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name, each in dict(named for pair in pairs for named in pair).items():
        homolog.save(each.shape, folder / "shapes" / f"{name}.ply")
    for (source_name, source), (target_name, target) in pairs:
        name, truth = f"{source_name}__{target_name}.txt", true_map(source, target)
        write_text(folder / "truth" / name, truth)
        write_text(folder / "landmarks" / name, landmarks(target, truth))
    write_text(folder / "pairs.txt", [(source[0], target[0]) for source, target in pairs])
    print(f"{folder}: {len(pairs)} pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write the sets into")
    parser.add_argument("--shapes", type=int, default=4, help="of each kind; every ordered pair is listed")
    parser.add_argument("--vertices", type=int, default=5000, help="in the smallest shape")
    options = parser.parse_args()
    if options.shapes < 2:
        parser.error("a pair needs two shapes")
    meshes = {kind: specimens(kind, options.shapes, options.vertices) for kind in KINDS}
    for kind, named in meshes.items():
        write_set(options.out / kind, list(permutations(named, 2)))
    write_set(options.out / "others", list(other_pairs(options.shapes, options.vertices)))
    for how in ("noisy", "one_sided", "holding"):
        write_set(options.out / how, list(scanned_pairs(how, meshes)))


if __name__ == "__main__":
    main()
