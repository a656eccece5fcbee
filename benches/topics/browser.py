"""Drives the page in Chromium, with the network off, and keeps screenshots.

    python -m benches.topics.browser FOLDER [SET]

It needs Playwright, and a ``chromium`` on the path. One text of the set is replaced by a script.
"""

import argparse
import shutil
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from dsgc_fast.tables.output import write_table

from ..data import load_graph

SCRIPT = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'> needle"
_MODEL = "Bokeh.documents[0].get_model_by_name"


def write_page(folder: Path, name: str) -> Path:
    texts, labels, _ = load_graph(name)
    days = [date(2024, 1, 1) + timedelta(row % 200 + 8 * int(c)) for row, c in enumerate(labels)]
    write_table(folder / "nodes.csv", {"text": [SCRIPT, *texts[1:]], "day": [*map(str, days)]})
    options = "--by", "day", "--page", folder / "page.html", "-o", folder / "rows.csv", "-q"
    command = sys.executable, "-m", "dsgc_fast", "cluster", folder / "nodes.csv"
    subprocess.run([*command, *options], check=True)
    return folder / "page.html"


def point_at(page: Page, row: int) -> None:
    across, up = page.evaluate(
        f"""row => {{
            const plot = {_MODEL}("map"), data = {_MODEL}("documents").data;
            const share = (value, range) => (value - range.start) / (range.end - range.start);
            return [share(data.x[row], plot.x_range), share(data.y[row], plot.y_range)];
        }}""",
        row,
    )
    box = page.locator("#map").bounding_box()
    assert box is not None
    x, y = box["x"] + 1 + across * (box["width"] - 2), box["y"] + 1 + (1 - up) * (box["height"] - 2)
    page.mouse.move(x - 1, y)
    page.mouse.move(x, y)
    page.wait_for_timeout(400)


def check(page: Page, path: Path) -> None:
    def names() -> set[str]:
        return set(page.evaluate(f'{_MODEL}("names").data.name'))

    faults: list[str] = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
    page.on(
        "request", lambda r: None if r.url.startswith(("file:", "data:")) else faults.append(r.url)
    )
    start = time.perf_counter()
    page.goto(path.resolve().as_uri())
    page.wait_for_selector("#explorer[data-ready]")
    print(f"ready in {time.perf_counter() - start:.2f} s; {path.stat().st_size / 1e6:.1f} MB")
    page.screenshot(path=path.with_name("whole.png"))

    level, before = int(page.input_value("#level")), names()
    for step in range(12):
        point_at(page, 0)
        page.mouse.wheel(0, -240)
        page.wait_for_timeout(200)
        if step == 2:
            page.screenshot(path=path.with_name("zoom.png"))
            assert names() - before
    assert int(page.input_value("#level")) > level
    point_at(page, 0)
    assert page.get_by_text(SCRIPT).first.is_visible()
    page.screenshot(path=path.with_name("hover.png"))

    page.click("#whole")
    page.fill("#search", "NEEDLE onerror")
    page.locator("#matches", has_text="1 of ").wait_for()
    assert SCRIPT in page.inner_text("#texts")
    word = min(before).split(",")[0]
    page.fill("#search", word)
    page.wait_for_timeout(500)
    assert word in page.inner_text("#texts").lower()
    page.screenshot(path=path.with_name("search.png"))
    page.fill("#search", "")
    page.wait_for_timeout(300)
    page.locator("#groups button").nth(1).click()
    page.wait_for_timeout(500)
    page.screenshot(path=path.with_name("topic.png"), full_page=True)
    assert page.evaluate("window.ran") is None
    assert not faults, faults
    print("zoom, hover and search work; the script stayed text; nothing was fetched")


def main() -> None:
    parser = argparse.ArgumentParser(description="Check the topics' page in a browser.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", nargs="?", default="stackoverflow")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    path = write_page(arguments.folder, arguments.name)
    print(f"fitted and written in {time.perf_counter() - start:.1f} s")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(offline=True, viewport={"width": 1400, "height": 900})
        check(context.new_page(), path)


if __name__ == "__main__":
    main()
