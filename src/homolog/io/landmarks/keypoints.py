"""Body keypoints in images, from the JSON of OpenPose or of COCO."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from homolog.arrays import Floats
from homolog.errors import FileError
from homolog.files import PathLike, read_bytes
from homolog.io.companions import as_posix
from homolog.io.faults import Fault, blamed_on

_PAIRS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_FEET = [f"{side}_{part}" for side in ("left", "right") for part in ("big_toe", "small_toe", "heel")]
NAMES = ("nose", *(f"{side}_{part}" for part in _PAIRS for side in ("left", "right")), *_FEET)

# For each number of keypoints, the place of each in `NAMES`; -1 for those that are not used.
_LAYOUTS = {
    17: [*range(17)],  # COCO
    23: [*range(23)],  # COCO with feet
    133: [*range(23), *[-1] * 110],  # COCO-WholeBody
    18: [0, -1, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3],  # OpenPose's COCO
    25: [0, -1, 6, 8, 10, 5, 7, 9, -1, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3, *range(17, 23)],  # BODY_25
}


def view_of(image: object, views: Sequence[str]) -> int | None:
    """Which view an image's name or number means: "007.png", "007_keypoints.json" and 7 all mean "007"."""
    name = as_posix(str(image)).name
    for stem in (name, re.sub(r"([_.-](keypoints|mask))?(\.[A-Za-z]{3,4})*$", "", name)):
        for index, view in enumerate(views):
            if stem == view or (stem.isdecimal() and view.isdecimal() and int(stem) == int(view)):
                return index
    return None


def read_keypoints(path: PathLike, views: Sequence[str]) -> Floats:
    """(len(views), len(NAMES), 3) column, row and confidence; the confidence of a missing keypoint is 0.

    `path` is one COCO file of annotations or results, or a folder with an OpenPose file for each view.
    Of several people in a view, the one with the most confidence is taken.
    """
    found, named = np.zeros((len(views), len(NAMES), 3)), False
    for file in sorted(Path(path).glob("*.json")) if Path(path).is_dir() else [Path(path)]:
        with blamed_on(file):
            for image, numbers in _people(json.loads(read_bytes(file)), file):
                if (view := view_of(image, views)) is not None:
                    named, person = True, in_order(np.array(numbers, float))
                    if person[:, 2].sum() > found[view, :, 2].sum():
                        found[view] = person
    if not named:
        raise FileError(
            f"{path}: it has no keypoints for any of the cameras; give OpenPose or COCO JSON for images "
            f"that are named as the cameras are, such as {views[0]}.png."
        )
    if 0 < np.abs(found[..., :2]).max() <= 1:
        raise FileError(f"{path}: the keypoints run from 0 to 1; save them in pixels.")
    return found


def in_order(numbers: Floats) -> Floats:
    """(len(NAMES), 3) from one person's x, y and confidence in any of the known layouts."""
    if numbers.size % 3 or numbers.size // 3 not in _LAYOUTS:
        raise Fault(
            f"a person has {numbers.size} numbers",
            f"give x, y and confidence for {', '.join(map(str, sorted(_LAYOUTS)))} keypoints",
        )
    rows, person = numbers.reshape(-1, 3), np.zeros((len(NAMES) + 1, 3))
    person[_LAYOUTS[len(rows)]] = np.where(np.isfinite(rows).all(axis=1, keepdims=True), rows, 0)
    person[:, 2] = person[:, 2].clip(0, 1)
    return person[:-1]


def _people(content: Any, file: Path) -> Iterator[tuple[object, Any]]:
    """Each person's image and numbers."""
    if isinstance(content, dict) and "people" in content:
        for person in content["people"]:
            if numbers := person.get("pose_keypoints_2d") or person.get("pose_keypoints"):
                yield file.name, numbers
        return
    listing = content if isinstance(content, dict) else {"annotations": content}
    names = {image["id"]: image["file_name"] for image in listing.get("images", ())}
    for person in listing.get("annotations", ()):
        if person.get("keypoints"):
            yield names.get(person["image_id"], person["image_id"]), person["keypoints"]
