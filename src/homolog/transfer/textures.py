"""Baking a source's colours into the target's own UV layout."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from homolog.geometry.shape import Material, Shape
from homolog.io.shapes.restyling import restyled
from homolog.io.shapes.uvs import split_by_tile, udim_tiles
from homolog.maps.correspondence import Correspondence
from homolog.transfer.bridge import Bridge, fetching
from homolog.transfer.paint import Paint, uv_area
from homolog.transfer.texels import Layout, has_uv, layouts, material_numbers, png

SIZE = 2048


def bake_texture(found: Correspondence, *, size: int = SIZE, onto: Shape | None = None) -> Shape:
    """The target, or the restyled copy `onto`, with the source's texture or colours baked into its own UVs.

    Each of its materials, and each UDIM tile, gets an image of `size` texels a side. Its vertex colours,
    which would tint the new texture, are dropped.
    """
    shape = with_material_per_tile(onto or found.target)
    sheets = layouts(shape, size)
    paint = Paint.of(found.source, texels=size**2 * sum(uv_area(each.uv) for each in sheets.values()))
    bridge, tint = Bridge.along(fetching(found)), shared_tint(paint)
    textures = {number: baked(layout, bridge, paint) for number, layout in sheets.items()}
    dressed = with_images(
        shape, textures, lambda material, image: replace(material, color=tint, texture=image)
    )
    return restyled(dressed, colors=None)


def with_material_per_tile(shape: Shape) -> Shape:
    """The shape, with any material whose faces lie each within one of several UDIM tiles split by tile."""
    if shape.uv is None:
        return shape
    numbers, tiles = material_numbers(shape), udim_tiles(shape.uv)
    within = np.abs(shape.uv - np.floor(shape.uv.mean(axis=1, keepdims=True)) - 0.5).max(axis=(1, 2)) < 0.501
    if (has_uv(shape) & ~within).any():  # a texture that repeats
        return shape
    pairs, which = split_by_tile(numbers, tiles)
    materials, renumbered, seen = list(shape.materials), [], set()
    for number, tile in pairs:
        if tile and number in seen:
            whole = shape.materials[number] if number >= 0 else Material("baked")
            materials.append(replace(whole, name=f"{whole.name}.{tile}"))
        renumbered.append(len(materials) - 1 if tile and number in seen else number)
        seen |= {number} if tile else set()
    if len(materials) == len(shape.materials):
        return shape
    return restyled(shape, materials=materials, face_materials=np.array([*renumbered, -1])[which])


def baked(layout: Layout, bridge: Bridge, paint: Paint) -> bytes:
    """The PNG file of the paint at the far end of the bridge."""
    return png(layout.painted(lambda spots: paint(bridge(spots)[0]))[..., : paint.channels])


def shared_tint(paint: Paint) -> tuple[float, float, float] | None:
    """The colour that multiplies every texture of a wholly textured shape, if there is one."""
    tints = {paint.shape.materials[number].color for number in paint.images}
    return tints.pop() if len(tints) == 1 and (paint.sheets[:-1] >= 0).all() else None


def with_images(
    shape: Shape, images: Mapping[int, bytes], put: Callable[[Material, bytes], Material]
) -> Shape:
    """The shape with an image put into each of some materials. For -1, faces that have none get a new one."""
    materials, numbers = list(shape.materials), material_numbers(shape)
    if -1 in images:
        numbers = np.where(has_uv(shape) & (numbers < 0), len(materials), numbers)
        materials.append(Material("baked"))
    for number, image in images.items():
        materials[number] = put(materials[number], image)
    return restyled(shape, materials=materials, face_materials=numbers)
