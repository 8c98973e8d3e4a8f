import shutil

import pytest
from browsing import settle


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is absent")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page's text, or a server's address. An error or any other request fails the test."""
    page, faults, allowed = browser.new_page(viewport={"width": 860, "height": 500}), [], ["file:", "blob:"]
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console", lambda line: line.type == "error" and "422" not in line.text and faults.append(line.text)
    )
    page.on("request", lambda request: request.url.startswith(tuple(allowed)) or faults.append(request.url))

    def open_page(text):
        if text.startswith("http://127.0.0.1:"):
            allowed.append(text.rsplit("/", 2)[0])
            page.goto(text)
        else:
            (tmp_path / "page.html").write_text(text, encoding="utf-8")
            page.goto((tmp_path / "page.html").as_uri())
        settle(page)
        return page

    yield open_page
    page.close()
    assert faults == []
