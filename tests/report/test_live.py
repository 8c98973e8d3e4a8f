"""Mending in the page, against a server that each test starts on loopback."""

import json
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import drag, hovered, pixel, settle
from simple_shapes import creature, grid

import homolog
from homolog.cli.main import main
from homolog.generated.figures import Specimen, true_map
from homolog.live.pair import pair_session
from homolog.live.regions import Part, between_wholes
from homolog.live.server import Jobs, listening
from homolog.maps.correspondence import Correspondence
from homolog.registration.error import place_of

OURS, THEIRS = creature(0, 800), creature(1, 800)
RIGHT, WRONG = (
    replace(Correspondence.from_indices(OURS.shape, THEIRS.shape, true_map(figure, THEIRS)), score=0.4)
    for figure in (OURS, Specimen(OURS.shape, OURS.rest * (-1, 1, -1)))
)
TIPS = [int(pick(OURS.rest[:, axis])) for axis in range(3) for pick in (np.argmin, np.argmax)]


def ask(address, action="", body=None, **headers):
    """The status and the text with which the server answers its own page's request, but for `headers`."""
    parts = urlsplit(address)
    own = {"Host": parts.netloc, "Authorization": f"Bearer {parts.query.removeprefix('token=')}"}
    connection = HTTPConnection("127.0.0.1", parts.port)
    method, path = ("POST", parts.path + action) if action else ("GET", f"{parts.path}?{parts.query}")
    connection.request(method, path, body if body is None else json.dumps(body), own | headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def edits(pairs=(), regions=((), ())):
    return {"pairs": [{"vertices": pair, "name": f"at {pair[0]}"} for pair in pairs], "regions": regions}


def mend(address, asked):
    status, text = ask(address, "solve", {"edits": asked})
    assert status == 200, text
    status, text = ask(address, "save", {"edits": asked, "id": json.loads(text)["results"][0]["id"]})
    assert status == 200, text
    return json.loads(text)


def error_of(found):
    return np.nanmean(np.linalg.norm(found.pull(THEIRS.rest) - OURS.rest, axis=1)) / np.ptp(OURS.rest)


def command(monkeypatch, words, use):
    """Run `homolog view --live`, `use` the address that it prints, and press Ctrl-C."""

    def announce(address):
        use(address)
        raise KeyboardInterrupt

    monkeypatch.setattr("homolog.cli.view._announce", announce)
    assert main(["view", *words.split(), "--live"]) == 0


@pytest.fixture
def shapes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, figure in {"a.ply": OURS, "b.ply": THEIRS}.items():
        homolog.save(figure.shape, name)
    return homolog.load("a.ply"), homolog.load("b.ply")


def test_choosing_marking_and_painting_each_solve_again_and_save_writes_what_is_shown(opened, tmp_path):
    session = pair_session(homolog.view(replace(WRONG, alternatives=(RIGHT,))), path := tmp_path / "map.npz")
    with listening(Jobs(lambda number: session)) as address:
        page = opened(address)
        page.click("#results button:last-child")
        page.click("#choose")
        settle(page)
        assert not page.is_visible(".doubtful")
        pair = [hovered(page, pixel(page, side))[side] for side in (0, 1)]
        for side in (0, 1):
            page.mouse.click(*pixel(page, side))
        settle(page)
        page.click("#paint")
        drag(page, pixel(page, 1), pixel(page, 1, 6))
        settle(page)
        assert "Landmark 1 lies in a painted region" in page.text_content("#progress")
        assert page.is_disabled("#keep")
        page.click("#undo")
        page.click("#keep")
        settle(page)
        assert page.text_content("#progress") == "Saved map.npz."
    found = homolog.load_map(path, OURS.shape, THEIRS.shape)
    assert found.indices[pair[0]] == pair[1] and error_of(found) < 0.04 < 0.15 < error_of(WRONG)


def test_a_mended_map_keeps_its_landmarks_and_paint_and_the_first_file_is_kept(shapes, monkeypatch, tmp_path):
    replace(WRONG, source=shapes[0], target=shapes[1]).save("map.npz")
    before, tail = (tmp_path / "map.npz").read_bytes(), np.argsort(THEIRS.rest[:, 2])[:30].tolist()
    pairs = [[tip, int(RIGHT.indices[tip])] for tip in TIPS if RIGHT.indices[tip] not in tail]
    command(monkeypatch, "map.npz a.ply b.ply", lambda at: [mend(at, edits(pairs, ([], tail))) for _ in "12"])
    found = homolog.load_map("map.npz", *shapes)
    assert error_of(found) < 0.04 and not found.inverse().matched[tail].any()
    assert not np.isin(found.indices, tail).any() and all(found.indices[a] == b for a, b in pairs)
    again = homolog.view(found).edits
    assert again.names[0] == f"at {pairs[0][0]}" and again.regions == ((), tuple(sorted(tail)))
    assert {path.name for path in tmp_path.iterdir()} == {"a.ply", "b.ply", "map.npz", "map.earlier.npz"}
    assert (tmp_path / "map.earlier.npz").read_bytes() == before


def test_a_wrong_wrap_is_mended_into_another_file(shapes, monkeypatch):
    homolog.save(shapes[0].with_vertices(WRONG.points), "wrong.ply")
    free = np.argsort(OURS.rest[:, 2])[:30].tolist()
    asked = edits([[tip, int(RIGHT.indices[tip])] for tip in TIPS if tip not in free], (free, []))
    command(monkeypatch, "wrong.ply a.ply b.ply -o right.obj", lambda address: mend(address, asked))
    assert np.allclose(homolog.load("wrong.ply").vertices, WRONG.points, atol=1e-5)
    misses = np.linalg.norm(homolog.load("right.obj").vertices - RIGHT.points, axis=1)
    assert misses.mean() < 0.04 * np.ptp(THEIRS.shape.vertices)


@pytest.mark.parametrize("seed", range(4))
def test_a_map_between_parts_is_put_back_in_the_files_numbering(seed):
    sheet, rng = grid(9, 9), np.random.default_rng(seed)
    wholes = sheet, homolog.Shape(sheet.vertices) if seed % 2 else sheet
    ours, theirs = (Part.without(whole, rng.choice(81, 6)) for whole in wholes)
    indices = theirs.numbers(ours.vertices)
    found = Correspondence.from_indices(ours.shape, theirs.shape, indices)
    found = between_wholes(
        replace(found, score=0.1, settings={"doubts": [place_of(ours.shape, 40)]}), ours, theirs
    )
    assert found.doubts == (place_of(sheet, ours.vertices[40]),)
    shared = np.intersect1d(ours.vertices, theirs.vertices)
    assert np.array_equal(np.flatnonzero(found.matched), shared)
    assert np.array_equal(found.indices[shared], shared) and np.array_equal(
        found.inverse().indices[shared], shared
    )


def test_the_server_answers_only_its_own_page(tmp_path):
    session = pair_session(homolog.view(RIGHT), tmp_path / "map.txt")
    save = {
        "edits": edits(),
        "id": json.loads(json.dumps(session.solve({"edits": edits()})))["results"][0]["id"],
    }
    with listening(Jobs(lambda number: session)) as address:
        port = urlsplit(address).port
        assert urlsplit(address).hostname == "127.0.0.1" and ask(address)[0] == 200
        for wrong in (address[:-1], address.partition("?")[0], address + "%C3%A9"):
            assert ask(wrong)[0] == ask(wrong, "save", save)[0] == 403
        for header in (
            {"Host": f"rebound.test:{port}"},
            {"Host": "127.0.0.1"},
            {"Origin": "http://other.test"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Origin": "null"},
        ):
            assert ask(address, **header)[0] == ask(address, "save", save, **header)[0] == 403
        for path in ("/1/", "/-1/", "/0/../../map.txt", "/0/page.py"):
            assert ask(address.replace("/0/", path))[0] == 404
        assert ask(address, "save", **{"Content-Length": str(2**40)})[0] == 413
        assert ask(address, "solve", [1])[0] == 400
        for bad in (
            None,
            edits([[0, 10**6]]),
            edits([[0.5, 1]]),
            edits(regions=[[-1], []]),
            edits() | {"chosen": []},
        ):
            assert ask(address, "solve", {"edits": bad})[0] == 422
        assert ask(address, "solve", {"edits": edits(regions=[[], list(range(len(THEIRS.rest)))])})[0] == 422
        assert not list(tmp_path.iterdir())
        assert (
            ask(address, "save", save | {"output": "other.txt"}, Origin=f"http://127.0.0.1:{port}")[0] == 200
        )
    assert [path.name for path in tmp_path.iterdir()] == ["map.txt"]
