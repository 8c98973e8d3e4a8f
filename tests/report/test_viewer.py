import html
import io
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from simple_shapes import grid, rotation, sphere

import homolog
from homolog.cli.main import main
from homolog.errors import HomologError
from homolog.geometry.shape import Shape
from homolog.io.landmarks import read_landmarks
from homolog.io.landmarks.files import read_paired_marks
from homolog.maps.correspondence import Correspondence
from homolog.report.viewing import view

NAME = "<img src=x onerror=\"alert('é')\"><!--<script>{{data}}.ply"
BALL = sphere(3)
COUNT = len(BALL.vertices)
SOURCE = Shape(BALL.vertices, BALL.faces, name=NAME)
# The same ball, flattened, turned, enlarged and numbered backwards.
TARGET = Shape((40 * BALL.vertices * (1, 0.6, 1) @ rotation(1).T + 9)[::-1], COUNT - 1 - BALL.faces)
FOUND = Correspondence.from_indices(SOURCE, TARGET, np.arange(COUNT)[::-1])
WIDTH, HEIGHT = 700, 460
LEFT, RIGHT = (175, 220), (525, 220)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is absent")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page offline. The test fails if it raises an error or asks for anything."""
    page, faults = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url)
    )

    def open_page(text):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_selector("body[data-state=still]")


def picture(page):
    settle(page)
    return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)


def hovered(page, pixel):
    page.mouse.move(*pixel)
    texts = [spot.get_attribute("data-text") for spot in page.locator(".spot:visible").all()]
    return [int(re.search(r"\d+", text)[0]) for text in texts]


def test_names_stay_text_and_a_point_lights_its_partner_through_linked_cameras(opened, monkeypatch):
    monkeypatch.setattr("homolog.render.drafts.DRAFT_FACES", 300)
    page = opened(view(FOUND).html())
    settle(page)
    assert page.locator(".pane b").first.text_content() == NAME and NAME in page.title()
    assert page.locator("img").count() == 0
    before = hovered(page, LEFT), hovered(page, RIGHT)
    page.mouse.down()
    page.mouse.move(RIGHT[0] + 120, RIGHT[1])
    page.mouse.up()
    after = hovered(page, LEFT)
    assert [sum(pair) for pair in (*before, after)] == [COUNT - 1] * 3
    assert after != before[0] and hovered(page, (10, 250)) == []

    def unlikeness():
        left, right = np.hsplit(picture(page)[130:320], 2)
        return np.abs(left - right)[:, 5:-5].mean()

    page.click("[name=checker]")
    apart = unlikeness()
    page.fill("#morph", "1")
    assert unlikeness() < apart / 4


def test_clicked_landmarks_are_saved_in_a_file_that_match_reads(opened, tmp_path):
    page = opened(view(FOUND, landmarks=[[3, 4], [5, 6]]).html())
    settle(page)
    clicked = []
    for side, pane in enumerate(page.locator(".pane").all()):
        box = pane.bounding_box()
        pixel = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        clicked.append(hovered(page, pixel)[side])
        page.mouse.click(*pixel)
    page.locator("#pairs button").first.click()
    page.locator("#pairs input").last.fill(name := '=é, "<b>"; 12')
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := tmp_path / "landmarks.csv")
    assert read_landmarks(path, SOURCE, TARGET).tolist() == [[5, 6], clicked]
    assert read_paired_marks(path)[0].names == ["point 1", name]
    assert ",\"'=" in path.read_text(encoding="utf-8")


def test_a_wrap_is_drawn_over_its_scan_which_may_be_a_cloud(opened):
    onto_cloud = Correspondence.from_indices(SOURCE, Shape(TARGET.vertices), FOUND.indices)
    page = opened(view(onto_cloud, wrapped=FOUND.points, show="error").html())
    with_wrap = picture(page)[100:330]
    page.uncheck("#overlay")
    left, right = np.hsplit(np.abs(picture(page)[100:330] - with_wrap).max(axis=2) > 15, 2)
    assert not left.any() and right.mean() > 0.01
    assert len(hovered(page, RIGHT)) == 2


def test_a_notebook_gets_the_whole_page_in_a_frame():
    frame = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', FOUND._repr_html_())
    assert html.unescape(frame[1]) == view(FOUND).html()


def test_layers_show_the_error_where_it_is():
    sheet = grid(11, 11)
    indices = np.arange(121)
    indices[[0, 60]] = -1, 62
    found = Correspondence.from_indices(sheet, sheet, indices)
    layers = view(found, truth=np.arange(121)).layers
    assert np.allclose(layers["error"].scale.values[0][[0, 60, 100]], [100, 20, 0])
    assert np.allclose(layers["colors"].colors[0][1:], layers["colors"].colors[1][indices[1:]])
    gaps = view(found, wrapped=sheet.vertices + np.array([0, 0, 0.3]), truth=sheet.vertices).layers["error"]
    assert np.allclose(gaps.scale.values[0], 0.3)
    with pytest.raises(HomologError, match="choose from"):
        view(found, show="own")


def test_the_command_writes_a_page_or_a_still(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    homolog.save(sphere(2), "a.ply")
    Correspondence.from_indices(sphere(2), sphere(2), np.arange(162)).save("map.txt")
    assert main(["view", "a.ply", "a.ply", "a.ply", "--map", "map.txt", "-o", "page.html"]) == 0
    assert "three.js authors" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert main(["view", "map.txt", "a.ply", "a.ply", "--show", "checker", "-o", "still.png"]) == 0
    left, right = np.hsplit(np.asarray(Image.open("still.png"), int)[:540], 2)
    assert left.std() > 30 and np.abs(left - right).mean() < 0.5
    assert main(["view", "map.txt", "a.ply", "a.ply", "-o", "page.doc"]) == 2
    assert "change the suffix" in capsys.readouterr().err


def test_a_page_and_a_batch_do_not_import_matplotlib():
    modules = "homolog.report.viewing, homolog.report.batch_thumbnail, homolog.batch.run"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'matplotlib' not in sys.modules"], check=True
    )
