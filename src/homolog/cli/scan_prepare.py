"""`homolog scan render`, `colors`, `segment` and `fit-body`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import homolog
from homolog.cli import scan_options as options
from homolog.cli.console import say, say_table, show_progress
from homolog.cli.options import Device, Seed, file_option
from homolog.cli.outputs import check_outputs
from homolog.cli.scan_options import Scan
from homolog.errors import FileError, SettingsError

if TYPE_CHECKING:
    from homolog.arrays import Floats, Mask
    from homolog.geometry.shape import Shape
    from homolog.render.camera import Camera

DETECTOR_VIEWS = 32


def render(
    scan: Scan,
    output: Annotated[Path, file_option("A new folder.", "--output", "-o", metavar="FOLDER")],
    views: Annotated[int, typer.Option(metavar="N", help="How many views.")] = 128,
    size: Annotated[int, typer.Option(metavar="PIXELS", help="The side of each image.")] = 512,
    up: options.Up = None,
) -> None:
    """Write views from all round SCAN, and their cameras. Each has colour, depth and face indices."""
    with show_progress() as progress:
        from homolog.scans.view_files import check_new_folder, save_views, scan_cameras

        check_new_folder(output)
        progress("rendering")
        shape = homolog.load(scan)
        save_views(shape, scan_cameras(shape, views=views, size=size, up=options.upward(up)), output)
    say_table({"views": f"{views} in {output}", "cameras": str(output / "cameras.json")})


def colors(
    scan: Scan,
    output: Annotated[Path, file_option("The scan with vertex colours.", "--output", "-o")],
    strength: Annotated[
        float | None,
        typer.Option(
            metavar="0..1", help="How much shadow to remove; 1 is the paper's. By default, measured."
        ),
    ] = None,
) -> None:
    """Turn SCAN's texture into vertex colours without shadows."""
    with show_progress() as progress:
        from homolog.scans.coloring import colors_of

        _check_colored_output(output)
        check_outputs(output, inputs=[scan])
        progress("removing shadows")
        shape = homolog.load(scan)
        homolog.save(
            homolog.Shape(shape.vertices, shape.faces, colors=colors_of(shape, strength=strength)), output
        )
    say_table({"coloured": str(output)})


def segment(
    scan: Scan,
    output: Annotated[Path, file_option("The garment.", "--output", "-o")],
    masks: options.Masks = None,
    parser: Annotated[
        str | None, file_option("A human-parsing model's hub name or folder.", metavar="MODEL")
    ] = None,
    classes: options.Classes = None,
    cameras: options.Cameras = None,
    up: options.Up = None,
    inside: Annotated[Path | None, file_option("A few points on the garment. Needs --outside.")] = None,
    outside: Annotated[Path | None, file_option("A few points on what borders it.")] = None,
    template: Annotated[Path | None, file_option("Find what looks like this garment.")] = None,
    weights: options.Weights = None,
    bones: options.Bones = None,
    labels: options.Labels = None,
    save_labels: Annotated[
        Path | None, file_option("Also write the labels: .txt, .csv or .npy, or a .ply to paint on.")
    ] = None,
    shadow_free: Annotated[
        bool,
        typer.Option(
            "--shadow-free", help="Give the garment vertex colours without shadows, not its texture."
        ),
    ] = False,
    device: Device = None,
) -> None:
    """Cut the garment out of SCAN. Give masks, a parsing model, marked points, a template or labels."""
    if sum(map(bool, (masks, parser, inside or outside, template, labels))) != 1:
        raise SettingsError(
            "give one of --masks, --parser, --inside with --outside, --template and --labels."
        )
    if bool(inside) != bool(outside) or bool(weights) != bool(bones) or (weights and not template):
        raise SettingsError(
            "give --inside together with --outside, and --weights with --bones and --template."
        )
    with show_progress() as progress:
        from homolog.io import face_labels
        from homolog.io.shapes import format_of, textures
        from homolog.scans import coloring, cutting, route, voting

        (_check_colored_output if shadow_free else format_of)(output)
        if save_labels:
            face_labels.check_labels_path(save_labels)
        check_outputs(
            output, save_labels, inputs=[scan, cameras, inside, outside, template, weights, bones, labels]
        )
        progress("labelling")
        shape = homolog.load(scan)
        textures.check_texture(shape)
        plain = coloring.colors_of(shape) if shadow_free else None
        if masks:
            found = voting.labels_from_masks(
                shape, masks, route.cameras_of(cameras, "masks"), classes=classes or ()
            )
        elif parser:
            from homolog.scans.models import labels_from_parser

            views = _views(shape, cameras, up, 128)
            found = labels_from_parser(shape, parser, views, classes=classes or (), device=device)
        elif labels:
            found = face_labels.read_labels(labels, shape)
        elif template:
            found = _by_template(shape, homolog.load(template), weights, bones, plain)
        else:
            found = coloring.labels_from_marks(
                shape, inside=inside or [], outside=outside or [], colors=plain
            )
        cut = cutting.cut_out(shape, found)
        homolog.save(cut.recolored(plain) if shadow_free else cut.shape, output)
        if save_labels:
            face_labels.save_labels(shape, found, save_labels)
    rows = {"faces": f"{found.sum():,} of {len(found):,}", "garment": str(output)}
    say_table({**rows, "labels": str(save_labels)} if save_labels else rows)


def fit_body(
    scan: Scan,
    output: Annotated[
        Path, file_option("The bones, as .npy. The body and its weights go beside them.", "--output", "-o")
    ],
    keypoints: options.Keypoints = None,
    detector: Annotated[
        str | None, file_option("A ViTPose model's hub name or folder.", metavar="MODEL")
    ] = None,
    cameras: options.Cameras = None,
    up: options.Up = None,
    body_model: options.BodyModel = None,
    prior: options.Prior = None,
    posed: Annotated[Path | None, file_option("Also write the body in the scan's pose.")] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Fit a body inside SCAN, and write the bones that wrap takes. Keypoints are optional."""
    if keypoints and detector:
        raise SettingsError("both --keypoints and --detector are given; give one of them.")
    if output.suffix.lower() != ".npy":
        raise FileError(f"{output}: bones are saved as .npy; change the suffix.")
    rest, weights = output.with_suffix(".body.ply"), output.with_suffix(".weights.npy")
    with show_progress() as progress:
        import numpy as np

        from homolog.files import write_whole
        from homolog.io.rigs import save_weights
        from homolog.io.shapes import format_of
        from homolog.scans import fitting, route

        format_of(posed or rest)
        check_outputs(output, rest, weights, posed, inputs=[scan, keypoints, cameras, body_model, prior])
        progress("fitting the body")
        shape = homolog.load(scan)
        places = route.located(keypoints, route.cameras_of(cameras, "keypoints")) if keypoints else None
        if detector:
            from homolog.scans.models import detected_keypoints
            from homolog.scans.triangulation import triangulated

            views = _views(shape, cameras, up, DETECTOR_VIEWS)
            places = triangulated(
                detected_keypoints(shape, detector, views, device=device), list(views.values())
            )
        fit = fitting.fit_body(
            shape, keypoints=places, model=body_model, prior=prior, seed=seed, device=device
        )
        homolog.save(fit.rest, rest)
        save_weights(fit.weights, weights)
        if posed:
            homolog.save(fit.posed, posed)
        with write_whole(output) as stream:
            np.save(stream, fit.bones)
    rows = {"keypoints": "none" if places is None else f"{np.isfinite(places[:, 0]).sum()} located"}
    rows |= {"outside the scan": f"{fit.outside:.1%} of the body", "bones": str(output)}
    say_table(rows | {"body at rest": str(rest), "its weights": str(weights)})
    if fit.failure:
        say(f"The fit has failed: {fit.failure}. Check that the scan is of one person; keypoints may help.")


def _views(shape: "Shape", cameras: Path | None, up: str | None, count: int) -> "dict[str, Camera]":
    from homolog.render.camera_files import read_cameras
    from homolog.scans.view_files import scan_cameras

    return read_cameras(cameras) if cameras else scan_cameras(shape, views=count, up=options.upward(up))


def _by_template(
    scan: "Shape", template: "Shape", weights: Path | None, bones: Path | None, colors: "Floats | None"
) -> "Mask":
    from homolog.scans.coloring import labels_from_template
    from homolog.wrapping.inputs import checked_rig
    from homolog.wrapping.skinning import skinned

    posed = skinned(template.vertices, *checked_rig(template, weights, bones)) if weights and bones else None
    return labels_from_template(scan, template, posed=posed, colors=colors)


def _check_colored_output(path: Path) -> None:
    from homolog.io.shapes import format_of

    format_of(path)
    if path.suffix.lower() in (".stl", ".xyz"):
        raise FileError(f"{path}: this format holds no coloured mesh; use .ply, .obj, .off or .glb.")
