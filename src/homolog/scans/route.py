"""From a raw scan of a dressed person to a registered garment, in one call."""

import os
from collections.abc import Callable, Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

from homolog.arrays import Floats, Mask
from homolog.errors import SettingsError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.face_labels import read_labels
from homolog.io.landmarks.keypoints import read_keypoints
from homolog.io.shapes.textures import check_texture
from homolog.render.camera import Camera
from homolog.render.camera_files import read_cameras
from homolog.render.occlusion import shadow_free_colors
from homolog.scans.body import JOINTS, Body
from homolog.scans.coloring import colors_of, labels_from_template
from homolog.scans.cutting import cut_out
from homolog.scans.fitting import fit_body
from homolog.scans.priors import Prior
from homolog.scans.triangulation import triangulated
from homolog.scans.voting import labels_from_masks
from homolog.tables import read_numbers
from homolog.wrapping.inputs import Given, checked_rig
from homolog.wrapping.result import Wrapped
from homolog.wrapping.skinning import skinned
from homolog.wrapping.wrap import wrap


def wrap_raw_scan(
    template: Shape,
    scan: Shape,
    *,
    weights: Given | None = None,
    bones: Given | None = None,
    cameras: Mapping[str, Camera] | PathLike | None = None,
    keypoints: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Collection[int | str] = (),
    labels: Mask | PathLike | None = None,
    body_model: Body | PathLike | None = None,
    prior: Prior | PathLike | Callable[[Floats], ArrayLike] | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> Wrapped:
    """Remove a whole person's shadows, find their pose, cut out the garment and wrap the template onto it.

    The result's vertices are in the scan's frame, and the target of its correspondence is the cut-out.

    Args:
        weights: the template's (n, 24) skinning weights, as `scan template` writes them. With them and no
            `bones`, a body is fitted. Without them, `match` finds the garment's pose.
        cameras: the views, or their JSON file, to which `keypoints` and `masks` belong.
        keypoints: OpenPose or COCO JSON. See `read_keypoints`.
        masks, classes: a folder of mask images. See `labels_from_masks`.
        labels: (f,) which of the scan's faces are garment, or their file. With neither masks nor labels,
            the garment is found by the template's colours and position.
        body_model, prior: see `fit_body`.
    """
    report = progress or (lambda stage: None)
    if masks is not None and labels is not None:
        raise SettingsError("both masks and labels are given; give one of them.")
    if weights is None and (bones is not None or keypoints is not None):
        raise SettingsError("bones or keypoints pose the template by its weights; give the weights as well.")
    check_texture(scan)
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(labels, scan)
    if masks is not None:
        report("voting")
        labels = labels_from_masks(scan, masks, cameras_of(cameras, "masks"), classes=classes)
    if weights is not None and bones is None:
        _check_weights(template, weights)
        report("fitting the body")
        places = None if keypoints is None else located(keypoints, cameras_of(cameras, "keypoints"))
        bones = fit_body(
            scan, keypoints=places, model=body_model, prior=prior, seed=seed, device=device
        ).bones
    posed = None
    if weights is not None and bones is not None:
        posed = skinned(template.vertices, *checked_rig(template, weights, bones))
    report("removing shadows")
    colors = colors_of(scan) if labels is None else shadow_free_colors(scan)
    if labels is None:
        report("finding the garment")
        labels = labels_from_template(scan, template, posed=posed, colors=colors)
    garment = cut_out(scan, labels).recolored(colors)
    return wrap(template, garment, start=posed, seed=seed, device=device, progress=progress)


def _check_weights(template: Shape, weights: Given) -> None:
    """Refuse, before the body is fitted, weights that its bones would not go with."""
    is_file = isinstance(weights, str | os.PathLike)
    size = np.shape(read_numbers(str(weights)) if is_file else np.asarray(weights))
    if len(size) == 2 and size[0] == len(template.vertices) and size[1] != len(JOINTS):
        raise SettingsError(
            f"{weights if is_file else 'weights'}: there are {size[1]} columns, but a fitted body has "
            f"{len(JOINTS)} bones; give your own bones too, or make the weights with scan template."
        )
    checked_rig(template, weights, np.tile(np.eye(4), (len(JOINTS), 1, 1)))


def cameras_of(cameras: Mapping[str, Camera] | PathLike | None, purpose: str) -> Mapping[str, Camera]:
    if cameras is None:
        raise SettingsError(f"{purpose} need their cameras; give the cameras.json that scan render writes.")
    return cameras if isinstance(cameras, Mapping) else read_cameras(cameras)


def located(keypoints: PathLike, cameras: Mapping[str, Camera]) -> Floats:
    """(23, 3) the places of the keypoints in a file or folder; NaN for those that views don't agree on."""
    return triangulated(read_keypoints(keypoints, list(cameras)), list(cameras.values()))
