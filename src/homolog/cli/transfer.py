"""`homolog transfer`."""

import time
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import homolog
from homolog.cli.console import say, say_table, show_progress
from homolog.cli.options import file_option
from homolog.cli.outputs import check_outputs
from homolog.cli.results import Result, ResultSource, ResultTarget, companion_paths, read_result
from homolog.errors import FileError, SettingsError, ShapeError

if TYPE_CHECKING:
    from homolog.geometry.shape import Shape
    from homolog.maps.correspondence import Correspondence

Rows = dict[str, str]

_TEXTURED = (".obj", ".ply", ".gltf", ".glb")


class Texture(StrEnum):
    BAKE = "bake"
    UV = "uv"
    UV_ONLY = "uv-only"


def transfer(
    result: Result,
    source: ResultSource,
    target: ResultTarget,
    output: Annotated[
        Path | None, file_option("The receiving shape, or its landmarks or values.", "--output", "-o")
    ] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Carry from TARGET to SOURCE.")] = False,
    texture: Annotated[
        Texture | None,
        typer.Option(
            help="Bake into the receiver's own UVs, or carry the UVs, with or without patches on seams."
        ),
    ] = None,
    colors: Annotated[bool, typer.Option("--colors", help="Carry colours as vertex colours.")] = False,
    skin: Annotated[
        bool, typer.Option("--skin", help="Carry a glTF skeleton, weights and animations.")
    ] = False,
    normal_map: Annotated[
        Path | None, file_option("Bake fine detail as tangent-space normals: .png.")
    ] = None,
    displacement_map: Annotated[
        Path | None, file_option("Bake fine detail as heights: .tif or .png.")
    ] = None,
    size: Annotated[int, typer.Option(metavar="N", help="The side of baked images, in texels.")] = 2048,
    field: Annotated[Path | None, file_option("Interpolate these numbers: a row a vertex.")] = None,
    labels: Annotated[Path | None, file_option("Carry these labels unblended: a row a vertex.")] = None,
    weights: Annotated[Path | None, file_option("Carry these skinning weights: a column a bone.")] = None,
    offsets: Annotated[Path | None, file_option("Carry these blend shapes: three columns each.")] = None,
    landmarks: Annotated[
        Path | None, file_option("Carry these landmarks and curves, in their own format.")
    ] = None,
    slide: Annotated[
        bool, typer.Option("--slide", help="Slide the file's curves and semilandmarks.")
    ] = False,
    semilandmarks: Annotated[
        str, typer.Option(metavar="LIST", help="Slide these over the surface: 5,9-40.")
    ] = "",
    curve: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Slide along a curve: 1,5-12,2.")
    ] = None,
) -> None:
    """Carry a texture, a rig, values or landmarks along a map. They go from SOURCE to TARGET, or back.

    By default the output is the receiving shape with the other's texture or colours, and its skin.
    """
    started = time.perf_counter()
    tables = {
        "--field": field,
        "--labels": labels,
        "--weights": weights,
        "--offsets": offsets,
        "--landmarks": landmarks,
    }
    given = {option: path for option, path in tables.items() if path}
    looks, images = bool(texture or colors or skin), normal_map or displacement_map
    if images and texture in (Texture.UV, Texture.UV_ONLY):
        raise SettingsError("detail is baked into the receiver's own UVs; use --texture bake with it.")
    if len(given) + bool(looks or images) > 1:
        raise SettingsError(f"{next(iter(given))} writes a file of its own; run the command once for each.")
    if (slide or semilandmarks or curve) and not landmarks:
        raise SettingsError("only landmarks can slide; give their file with --landmarks.")
    if output is None and (looks or not images):
        raise SettingsError("there is no output; name one with -o.")
    inputs = [result, source, target, *given.values()]
    check_outputs(output, normal_map, displacement_map, inputs=inputs)
    with show_progress() as progress:
        progress("reading")
        found, wrapped = read_result(result, source, target)
        inputs += [*companion_paths(found.source), *companion_paths(found.target)]
        check_outputs(output, normal_map, displacement_map, inputs=inputs)
        found = found.inverse() if reverse else found
        progress("carrying")
        if output and landmarks:
            rows = _landmarks(found, landmarks, output, slide, semilandmarks, curve or [])
        elif output and given:
            rows = _values(found, *given.popitem(), output)
        else:
            found = replace(found, target=wrapped) if wrapped and reverse else found
            choice = (texture, colors, skin) if looks else _all_it_has(found, output, needed=not images)
            rows = _shape(found, output, *choice, (normal_map, displacement_map), size, inputs)
    rows = {"from": found.source.name, "to": found.target.name, **rows}
    say_table({**rows, "time": f"{time.perf_counter() - started:.1f} s"})
    if found.doubtful:
        say("The map is doubtful. Look at it with `homolog view` before you rely on this.")


def _landmarks(
    found: "Correspondence", path: Path, output: Path, slide: bool, semilandmarks: str, curves: list[str]
) -> Rows:
    from homolog.maps.correspondence import DOUBTFUL_BELOW
    from homolog.transfer.landmarks import carry_landmarks, read_landmark_set, with_roles

    marks = with_roles(read_landmark_set(path, found.source), semilandmarks=semilandmarks, curves=curves)
    marks.check_path(output)
    carried = carry_landmarks(found, marks, slide=bool(slide or semilandmarks or curves))
    carried.save(output)
    rows = {"placed": f"{len(carried.placed)} of {len(carried.points)}", "landmarks": str(output)}
    trust = carried.confidence
    weak = [row for row in marks.placed if trust is not None and trust[row] < DOUBTFUL_BELOW]
    names = [carried.names[row] if carried.names else str(row + 1) for row in weak[:12]]
    return rows | ({"doubtful": ", ".join(names + ["..."] * (len(weak) > 12))} if weak else {})


def _values(found: "Correspondence", option: str, path: Path, output: Path) -> Rows:
    from homolog.io.values import check_values_path, read_field, read_labels, save_values
    from homolog.transfer.fields import carry_field, carry_labels, carry_weights
    from homolog.transfer.offsets import carry_offsets

    check_values_path(output)
    if option == "--labels":
        values = carry_labels(found, read_labels(path, len(found.source.vertices)))
    elif option == "--offsets":
        values = carry_offsets(found, read_field(path))
    else:
        values = (carry_field if option == "--field" else carry_weights)(found, read_field(path))
    save_values(values, output)
    return {"matched": _matched(found), option[2:]: str(output)}


def _matched(found: "Correspondence") -> str:
    return f"{found.inverse().matched.mean():.1%} of the receiver's vertices"


def _is_gltf(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".glb", ".gltf")


def _all_it_has(
    found: "Correspondence", output: Path | None, *, needed: bool
) -> tuple[Texture | None, bool, bool]:
    """The texture, colour and skin options that carry all that the output can hold."""
    from homolog.io.shapes.gltf.skins import read_skin
    from homolog.transfer.paint import has_paint, has_texture
    from homolog.transfer.texels import has_uv

    giver, receiver, texture = found.source, found.target, None
    if output is None:
        return None, False, False
    if output.suffix.lower() in _TEXTURED and not receiver.is_cloud:
        if has_uv(receiver).any():
            texture = Texture.BAKE if has_paint(giver) else None
        elif has_texture(giver) or (has_uv(giver).any() and giver.colors is None):
            texture = Texture.UV
    colors, skin = has_paint(giver) and not texture, _is_gltf(output) and read_skin(giver) is not None
    if needed and not (texture or colors or skin):
        raise ShapeError(
            f"{giver.name}: it has no texture, colours or skin that {output.name} can hold; add or drop "
            "--reverse to carry from the other shape, and check that material and image files are beside "
            "the shapes."
        )
    return texture, colors, skin


def _shape(
    found: "Correspondence",
    output: Path | None,
    texture: Texture | None,
    colors: bool,
    skin: bool,
    images: tuple[Path | None, Path | None],
    size: int,
    inputs: list[Path],
) -> Rows:
    from homolog import transfer

    _check_shape_output(output, texture, colors, skin)
    _check_images(found.target, output, images, size, inputs)
    shape, rows = found.target, {"matched": _matched(found)}
    if texture is Texture.BAKE:
        shape, rows["texture"] = transfer.bake_texture(found, size=size), f"baked at {size} × {size}"
    elif texture:
        shape, rows["texture"] = transfer.carry_uvs(found, patch_seams=texture is Texture.UV), "UVs carried"
    if colors:
        shape, rows["colours"] = transfer.carry_colors(found, onto=shape), "carried"
    if skin:
        shape, rows["skin"] = transfer.carry_skin(found, onto=shape), "carried"
    detail = transfer.bake_detail(found, size=size, onto=shape) if any(images) else None
    if output:
        homolog.save(detail.shape if detail and images[0] else shape, output)
        rows["shape"] = str(output)
    if detail and images[0]:
        detail.save_normal_map(images[0])
        rows["normal map"] = str(images[0])
    if detail and images[1]:
        detail.save_displacement_map(images[1])
        rows["displacement"] = f"{images[1]}, from {-detail.reach:.6g} to {detail.reach:.6g}"
    return rows


def _check_shape_output(output: Path | None, texture: Texture | None, colors: bool, skin: bool) -> None:
    from homolog.io.shapes import format_of

    if output is None:
        return
    format_of(output)
    if skin and not _is_gltf(output):
        raise FileError(f"{output}: this format holds no skin; save as .glb or .gltf.")
    if texture and output.suffix.lower() not in _TEXTURED:
        raise FileError(f"{output}: this format holds no texture; save as one of {', '.join(_TEXTURED)}.")
    if colors and output.suffix.lower() == ".stl":
        raise FileError(f"{output}: this format holds no colours; save as .ply.")


def _check_images(
    receiver: "Shape",
    output: Path | None,
    images: tuple[Path | None, Path | None],
    size: int,
    inputs: list[Path],
) -> None:
    from homolog.transfer.detail import check_image_paths, image_paths
    from homolog.transfer.texels import layouts
    from homolog.transfer.textures import with_material_per_tile

    if any(images):
        check_image_paths(normal_map=images[0], displacement_map=images[1])
        materials = list(layouts(with_material_per_tile(receiver), size))
        paths = [own for path in images if path for own in image_paths(path, materials).values()]
        check_outputs(output, *paths, inputs=inputs)
