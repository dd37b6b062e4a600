"""The page in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.history.drifting import MARKUP
from tests.tools import require_program


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def visit(page, project):
    project.run("history", "--html", "map.html")
    page.goto((project / "map.html").as_uri())


def test_it_reads_without_colour_and_loads_nothing(page, project):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    visit(page, project)

    assert [row.split() for row in page.locator(".map tbody tr").all_inner_texts()] == [
        ["still.patch", "·", "·", "·", "·", "·"],
        ["drifts.patch", "·", "+2", "~1", "·", "+1", "4"],
        ["taken.patch", "·", "+2", "✓", "1", "absorbed", "at", "1.2"],
        ["breaks.patch", "·", "+2", "·", "✕", "✕", "13", "broke", "at", "1.3"],
    ]
    assert (requests, complaints) == ([page.url], [])


def test_a_cell_opens_onto_its_conflict(page, project):
    visit(page, project)
    panel = page.locator("aside:visible")
    expect(panel).to_have_count(0)

    page.get_by_role("button", name="breaks.patch on 1.3: conflict").click()

    expect(panel.locator("figure")).to_contain_text(["default_30", f"default_30 {MARKUP}", "our_choice"])
    panel.get_by_role("button", name="Close").click()
    expect(panel).to_have_count(0)


def test_the_keyboard_opens_and_closes_a_cells_hunks(page, project):
    visit(page, project)
    cell = page.get_by_role("button", name="drifts.patch on 1.1: offset")

    cell.press("Enter")

    expect(page.locator("aside:visible td")).to_have_text(["f.txt #1", "offset", "4", "2", "0", "f.txt:4"])
    page.keyboard.press("Escape")
    expect(page.locator("aside:visible")).to_have_count(0)
    expect(cell).to_be_focused()


def test_names_stay_text_and_a_phone_scrolls_only_the_map(page, project):
    name = '"><img>' + "long" * 40 + ".patch"
    (project / "patches/breaks.patch").rename(project / "patches" / name)
    project.edit("patches/series", "breaks.patch", name)
    page.set_viewport_size({"width": 360, "height": 640})

    visit(page, project)

    page.get_by_role("button", name=f"{name} on 1.4: conflict").click()
    expect(page.locator("aside:visible h3")).to_contain_text(name)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
