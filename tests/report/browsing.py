"""Using the viewer's page as a person does."""

import io
import re

import numpy as np
from PIL import Image


def frames(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def settle(page):
    frames(page)
    page.wait_for_selector("body[data-state]:not(.busy)")


def picture(page):
    settle(page)
    page.wait_for_selector("body[data-state=still]")
    return np.asarray(Image.open(io.BytesIO(page.locator("#stage").screenshot())).convert("RGB"), int)


def pixel(page, side, right=0, down=0):
    """A place in a pane, counted from its middle."""
    box = page.locator(".pane").nth(side).bounding_box()
    return box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down


def hovered(page, place):
    """The vertices that are lit, the source's first, with the pointer at a place."""
    page.mouse.move(*place)
    texts = [spot.get_attribute("data-text") for spot in page.locator(".spot:visible").all()]
    return [int(re.search(r"\d+", text)[0]) for text in texts]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()


def listed(page):
    """The landmarks' pairs of vertices."""
    return [[int(v) for v in text.split("→")] for text in page.locator("#pairs small").all_text_contents()]
