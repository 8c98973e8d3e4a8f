"""Features that an image model sees on a shape, averaged from many views back onto its surface."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.compute import choose_device
from homolog.errors import FileError, SettingsError
from homolog.extras import require
from homolog.files import PathLike
from homolog.geometry.alignment import principal_axes
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh, unit
from homolog.geometry.shape import Shape
from homolog.geometry.surface import prepare
from homolog.geometry.vectors import spread_directions
from homolog.render.camera import Camera
from homolog.render.raster import Raster, rasterize
from homolog.render.shading import KEY_LIGHT
from homolog.spectral.cache import cached

# From a (side, side) grey picture, 0 to 1, to (rows, columns, d) features of the patches that tile it.
Encoder: TypeAlias = Callable[[Floats], Floats]

MODEL = "facebook/dinov2-small"
VIEWS, SIDE = 24, 224
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def learned_features(
    shape: Shape, *, model: PathLike = MODEL, views: int = VIEWS, device: str | None = None
) -> Floats:
    """(n, d) DINOv2 features for the vertices of a mesh or cloud; d is 384 for the default model.

    They say what kind of part a point is on, whatever the species or pose, but hardly on which side.

    Args:
        model: a name on the Hugging Face hub, or a folder that holds the model.
        views: how many pictures to take.
    """
    if not isinstance(views, int | np.integer) or views < 1:
        raise SettingsError(f"views cannot be {views!r}; give a whole number from 1 up.")
    surface = prepare(shape)
    features = mesh_learned_features(surface.proxy, model=model, views=views, device=choose_device(device))
    return unit(surface.on_proxy.sample(features)).astype(np.float32)


def mesh_learned_features(mesh: Mesh, *, model: PathLike, views: int = VIEWS, device: str) -> Floats:
    """The same for a working mesh, from the cache if it has them."""
    edited = sorted(path.stat().st_mtime_ns for path in Path(model).glob("*.safetensors"))
    return cached(
        f"dino 1 {model} {edited} {views}",
        (mesh.points, mesh.faces),
        lambda: [seen_features(mesh, dino_encoder(model, device), views=views)],
    )[0]


def seen_features(mesh: Mesh, encode: Encoder, *, views: int = VIEWS, side: int = SIDE) -> Floats:
    """(n, d) unit vectors: at each vertex of a connected mesh, the mean of what the views show there.

    The cameras follow the mesh's principal axes, so that turning it changes nothing.
    A vertex that no view shows takes the features of the nearest one that some view does.
    """
    posed = Mesh(_on_own_axes(mesh), mesh.faces)
    shares, patches = [], []
    for camera in _cameras(posed.points, views, side):
        raster = rasterize(posed, camera)
        grid = encode(_clay(posed, raster, camera))
        shares.append(_patch_shares(raster, len(mesh.points), *grid.shape[:2]))
        patches.append(unit(grid.reshape(-1, grid.shape[2])))
    weights = sparse.hstack(shares, format="csr")
    seen = np.flatnonzero(weights.sum(axis=1) > 0)
    return unit(weights @ np.vstack(patches))[seen[nearest_origin(mesh.graph, seen)[0]]].astype(np.float32)


def dino_encoder(model: PathLike = MODEL, device: str = "cpu") -> Encoder:
    """DINOv2's last layer. `model` is a name on the Hugging Face hub, or a folder."""
    torch = require("torch", extra="models", purpose="computing learned features")
    transformers = require("transformers", extra="models", purpose="computing learned features")
    transformers.logging.disable_progress_bar()
    try:
        network = transformers.AutoModel.from_pretrained(
            str(model), use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
    except Exception as error:  # the hub, the configuration and the weights each fail in their own way
        raise FileError(
            f"{model}: the model cannot be loaded ({str(error).partition(chr(10))[0]}); check the network, "
            "or name a folder with DINOv2's config.json and model.safetensors."
        ) from error
    if not network.config.model_type.startswith("dinov2"):
        raise FileError(f"{model}: it is a {network.config.model_type} model; name a DINOv2 model.")
    network.to(device).eval()

    @torch.inference_mode()
    def encode(picture: Floats) -> Floats:
        pixels = ((picture[..., None] - IMAGENET_MEAN) / IMAGENET_SPREAD).transpose(2, 0, 1)
        tokens = network(torch.tensor(pixels[None], dtype=network.dtype, device=device)).last_hidden_state
        count = len(picture) // network.config.patch_size
        return tokens[0, -(count**2) :].reshape(count, count, -1).cpu().numpy()

    return encode


def _cameras(points: Floats, views: int, side: int) -> list[Camera]:
    """Views from all round. A file does not say which way is up, so each view tries another."""
    ups = np.vstack([np.eye(3), -np.eye(3)])
    return [
        Camera.framing(points, toward_eye, up=tuple(ups[i % 6]), width=side, height=side, margin=0.02)
        for i, toward_eye in enumerate(spread_directions(views))
    ]


def _on_own_axes(mesh: Mesh) -> Floats:
    """The points in a right-handed frame of their principal axes. Skew settles the signs."""
    centred = mesh.points - mesh.mass @ mesh.points / mesh.area
    long, wide, _ = -principal_axes(mesh.points, mesh.mass).T
    return centred @ np.column_stack([wide, long, np.cross(wide, long)])


def _clay(mesh: Mesh, raster: Raster, camera: Camera) -> Floats:
    """A plain grey picture on white, lit from beside the camera."""
    normals = unit(raster.spots.sample(mesh.normals)) @ camera.axes.T
    normals *= np.where(normals[:, 2:] < 0, -1, 1)
    picture = np.ones(raster.depth.shape)
    picture[raster.covered] = 0.12 + 0.3 * normals[:, 2] + 0.45 * np.maximum(normals @ KEY_LIGHT, 0)
    return picture


def _patch_shares(raster: Raster, vertices: int, rows: int, columns: int) -> sparse.csr_array:
    """(vertices, rows · columns) how many pixels of each patch show each vertex, with bilinear blending."""

    def blend(pixels: Indices, side: int, patches: int) -> tuple[Indices, Floats]:
        place = np.clip((pixels + 0.5) * patches / side - 0.5, 0, patches - 1)[:, None]
        pair = np.floor(place).astype(int) + np.arange(2)
        return np.minimum(pair, patches - 1), 1 - np.abs(place - pair)

    (row, down), (column, across) = map(
        blend, np.nonzero(raster.covered), raster.depth.shape, (rows, columns)
    )
    patch = (columns * row[:, :, None] + column[:, None]).reshape(-1, 1, 4)
    shares = raster.spots.weights[:, :, None] * (down[:, :, None] * across[:, None]).reshape(-1, 1, 4)
    where = np.broadcast_arrays(raster.spots.corners[:, :, None], patch)
    return sparse.csr_array(
        (shares.ravel(), (where[0].ravel(), where[1].ravel())), (vertices, rows * columns)
    )
