"""Both pages in a real browser, on data with awkward names."""

import shutil

import numpy as np
import polars as pl
import pytest
from generated import run

import kagglekit

AWKWARD = ["<script>", "[bold]", "$x^$", "価格 Цена سعر", "W" * 70]
# Text that leaves its card or its own box, or lies over other text.
MISPLACED = """() => {
  const faults = [], seen = [], walker = document.createTreeWalker(document.body, 4);
  for (let node; (node = walker.nextNode()); ) {
    if (!node.data.trim() || node.parentElement.closest('.down')) continue;
    const range = document.createRange();
    range.selectNode(node);
    const card = (node.parentElement.closest('figure') || document.body).getBoundingClientRect();
    for (const box of range.getClientRects()) {
      const out = box.left < card.left || box.right > card.right;
      const over = seen.some(([other, b]) => other !== node
        && Math.min(box.right, b.right) - Math.max(box.left, b.left) > 4
        && Math.min(box.bottom, b.bottom) - Math.max(box.top, b.top) > 4);
      if (out || over) faults.push(node.data);
      seen.push([node, box]);
    }
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("awkward"), np.random.default_rng(0)
    truth = random.integers(len(AWKWARD), size=600)
    columns = {
        name: truth + random.normal(0, 0.7 if k < 3 else 3, 600) for k, name in enumerate(AWKWARD)
    }
    data = pl.DataFrame({**columns, "</h3>": np.array(AWKWARD)[truth]})
    comp = kagglekit.Competition("odd", data, workspace=folder, target="</h3>", metric="accuracy")
    comp.train("tree", name="<b>[red]")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium or google-chrome on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=["explore", "report"])
def written(request, workspace):
    out = workspace / f"{request.param}.html"
    return out, run(request.param, "odd", "--workspace", workspace, "--out", out).stdout


def test_the_terminal_shows_names_as_typed(written):
    for name in ("<script>", "[bold]", "$x^$", "</h3>"):
        assert name in written[1]


def test_a_page_is_whole_offline_and_shows_names_as_typed(written, browser):
    page, errors, requests = browser.new_page(viewport={"width": 1200, "height": 800}), [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(written[0].as_uri())
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [written[0].as_uri()]
    assert page.locator("script").count() == 0
    assert set(AWKWARD) <= set(page.locator(".name").all_inner_texts())
    assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
    assert page.evaluate(MISPLACED) == []
