"""The offline page, in a browser."""

import html
import re
from dataclasses import replace

import numpy as np
from browsing import drag, frames, hovered, listed, picture, pixel, settle
from simple_shapes import rotation, sphere

from homolog.geometry.shape import Shape
from homolog.io.landmarks import read_landmarks
from homolog.maps.correspondence import Correspondence
from homolog.registration.error import place_of
from homolog.report.viewing import view

NAME = "<img src=x onerror=\"alert('é')\"><!--<script>{{data}}.ply"
BALL = sphere(3)
COUNT = len(BALL.vertices)
SOURCE = Shape(BALL.vertices, BALL.faces, name=NAME)
# The same ball, flattened, turned, enlarged and numbered backwards.
TARGET = Shape((40 * BALL.vertices * (1, 0.6, 1) @ rotation(1).T + 9)[::-1], COUNT - 1 - BALL.faces)
FOUND = replace(Correspondence.from_indices(SOURCE, TARGET, np.arange(COUNT)[::-1]), score=0.9)


def test_names_stay_text_and_a_point_lights_its_partner_through_linked_cameras(opened, monkeypatch):
    monkeypatch.setattr("homolog.render.drafts.DRAFT_FACES", 300)
    page = opened(view(FOUND, show="checker").html())
    assert page.locator(".pane b").first.text_content() == NAME and NAME in page.title()
    assert page.locator("img").count() == 0 and not page.is_visible("aside")
    before = hovered(page, pixel(page, 0)), hovered(page, pixel(page, 1))
    drag(page, pixel(page, 1), pixel(page, 1, 120))
    after = hovered(page, pixel(page, 0))
    assert [sum(pair) for pair in (*before, after)] == [COUNT - 1] * 3
    assert after != before[0] and hovered(page, (10, 250)) == []

    def unlikeness():
        left, right = np.hsplit(picture(page)[90:], 2)
        return np.abs(left - right)[:, 5:-5].mean()

    apart = unlikeness()
    page.fill("#morph", "1")
    assert unlikeness() < apart / 4


def test_markers_follow_the_keys_and_a_partner_stays_in_its_pane_close_up(opened):
    page = opened(view(FOUND).html())
    place = pixel(page, 0, 40, -110)
    hovered(page, place)
    before = page.locator(".spot").first.bounding_box()["x"]
    page.locator(".pane").first.press("ArrowRight")
    frames(page)
    assert page.locator(".spot").first.bounding_box()["x"] > before + 10
    page.locator(".pane").first.press("ArrowLeft")
    for _ in range(25):
        page.keyboard.press("+")
    assert len(hovered(page, pixel(page, 0, 3))) == 2
    frames(page)
    spot, pane = (page.locator(name).last.bounding_box() for name in (".spot", ".pane"))
    assert 0 < spot["x"] - pane["x"] < pane["width"] and 0 < spot["y"] - pane["y"] < pane["height"]


def test_landmarks_survive_double_clicks_undo_and_a_round_through_their_file(opened, tmp_path):
    page = opened(view(FOUND, landmarks=[[3, 4], [5, 6]]).html())
    clicked = []
    for side in (0, 1):
        clicked.append(hovered(page, pixel(page, side))[side])
        page.mouse.dblclick(*pixel(page, side))
    assert listed(page) == [[3, 4], [5, 6], clicked] and not page.locator(".waiting").count()
    page.locator("#pairs button").first.dblclick()
    assert listed(page) == [[5, 6], clicked]
    page.keyboard.press("Control+z")
    assert listed(page) == [[3, 4], [5, 6], clicked]
    page.click("#redo")
    page.wait_for_selector("body[data-state=still]")
    clicked[1] = hovered(page, pixel(page, 1, 45))[1]
    drag(page, pixel(page, 1), pixel(page, 1, 45))
    page.locator("#pairs input").last.fill(name := '=é, "<b>"; 12')
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := tmp_path / "landmarks.csv")
    assert read_landmarks(path, SOURCE, TARGET).tolist() == [[5, 6], clicked]
    assert ",\"'=" in path.read_text(encoding="utf-8")
    assert view(FOUND, landmarks=path).edits.names == ("point 1", name)


def test_a_doubtful_map_gives_its_reasons_and_its_alternatives_on_a_phone_too(opened):
    other = replace(Correspondence.from_indices(SOURCE, TARGET, np.arange(COUNT)), score=0.2)
    seen = view(replace(FOUND, score=0.497, alternatives=(other,))).with_doubts(
        [f"the <b> is bent at {place_of(TARGET, 77)}"]
    )
    page = opened(seen.html())
    assert "0.49 confidence" in page.text_content("#facts") and page.is_visible(".doubtful")
    assert page.locator("#doubts li").last.text_content() == "The <b> is bent at vertex 77 of shape."
    assert page.text_content("#layers [aria-pressed=true]") == "Error" and "√area" in page.text_content(
        "#scale"
    )
    page.click("#doubts button")
    frames(page)
    assert page.locator(".spot").last.get_attribute("data-text").startswith("vertex 77 ")
    assert page.locator(".spot").last.is_visible()
    page.click("#results button:last-child")
    page.set_viewport_size({"width": 360, "height": 640})
    page.click("#mark")
    settle(page)
    ours, theirs = hovered(page, pixel(page, 0))
    assert ours == theirs and "0.20" in page.text_content("#facts")
    boxes = [each.bounding_box() for each in page.locator(":is(header, footer) button:visible, .pane").all()]
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 360.5 >= box["y"] - 270 for box in boxes)
    assert min(page.locator(".pane").first.bounding_box()[side] for side in ("width", "height")) > 140


def test_a_wrap_is_drawn_over_its_scan_which_may_be_a_cloud(opened):
    onto_cloud = replace(
        Correspondence.from_indices(SOURCE, Shape(TARGET.vertices), FOUND.indices), score=0.9
    )
    page = opened(view(onto_cloud, wrapped=FOUND.points, show="gap").html())
    with_wrap = picture(page)
    page.uncheck("#overlay")
    left, right = np.hsplit(np.abs(picture(page) - with_wrap).max(axis=2) > 15, 2)
    assert not left.any() and right.mean() > 0.01
    assert len(hovered(page, pixel(page, 1))) == 2


def test_a_notebook_gets_the_whole_page_in_a_frame():
    frame = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', FOUND._repr_html_())
    assert html.unescape(frame[1]) == view(FOUND).html()
    assert "connect-src 'none'" in view(FOUND).html()
