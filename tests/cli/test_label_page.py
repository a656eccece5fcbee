"""The page of ``dsgc-fast label`` in Chromium, which can reach nothing but the page's server.

These never skip. `make browser` installs Chromium, if none is on the path.
"""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import dsgc_fast as dsgc
from benches.page import serving
from benches.topics.browser import SCRIPT

# Playwright's own offline mode would cut off loopback too.
NO_NETWORK = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
WORDS = {
    "billing": ["invoice", "refund", "charge"],
    "login": ["password", "locked", "token"],
    "shipping": ["parcel", "courier", "customs"],
}
TRUTH = [*WORDS] * 100
TEXTS = [f"{WORDS[name][row // 3 % 3]} {name} ticket{row}" for row, name in enumerate(TRUTH)]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=NO_NETWORK)


class Tab:
    def __init__(self, context, served):
        self.page, self.served, self.faults = context.new_page(), served, []
        origin = served.link.partition("#")[0]
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("request", lambda r: r.url.startswith(origin) or self.faults.append(r.url))
        # Chromium reports here whatever the content security policy had to block.
        self.page.on("console", lambda x: "Failed to load" in x.text or self.faults.append(x.text))
        self.page.goto(served.link)
        self.wait()

    @property
    def row(self):
        return int(self.page.locator("#question[data-row]").get_attribute("data-row"))

    def press(self, *keys):
        """Each key, or text to type in, once the last has had its effect."""
        for key in keys:
            is_key = len(key) == 1 or key.startswith(("Arrow", "Enter", "Escape"))
            (self.page.keyboard.press if is_key else self.page.keyboard.insert_text)(key)
            self.wait()

    def wait(self):
        ready = "body:not([aria-busy=true]) #question[data-row]"
        self.page.wait_for_selector(ready, state="attached")

    def names(self):
        return self.page.locator("#choices bdi").all_text_contents()

    def answer(self):
        """Give the true class by its digit, and return the row."""
        row = self.row
        self.press(str(self.names().index(TRUTH[row]) + 1))
        return row

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def export(self, what):
        self.page.click(f"#write-{what}")
        self.shows("#written", self.page.get_attribute(f"#write-{what}", "title"))


@pytest.fixture
def open_tab(browser, write):
    """Opens a tab on a new run with the given arguments, or with none on the last run."""
    write("nodes.csv", [{"text": text} for text in TEXTS])
    Path("names.txt").write_text("\n".join(f"{x}: {' '.join(WORDS[x])}" for x in WORDS))
    tabs = []
    with ExitStack() as runs, browser.new_context() as context:

        def call(*arguments):
            run = runs.enter_context(serving(*arguments, "--no-browser")) if arguments else None
            tabs.append(Tab(context, run or tabs[-1].served))
            return tabs[-1]

        yield call
    assert [fault for tab in tabs for fault in tab.faults] == []


def read(path):
    return pd.read_excel(path, engine="openpyxl") if path.endswith("xlsx") else pd.read_csv(path)


def given(path):
    table = read(path)
    return table[table["source"] == "given"]["label"].to_dict()


def test_100_rows_by_keyboard_with_undo_skip_search_and_export(open_tab):
    pd.read_csv("nodes.csv").assign(customer="Jo").to_excel("tickets.xlsx", index=False)
    tab = open_tab("tickets.xlsx", "--classes", "names.txt")
    tab.shows("#text", TEXTS[first := tab.row])
    assert tab.names()[0] == TRUTH[first]
    tab.shows("#choices li:first-child", " ".join(WORDS[TRUTH[first]]))
    tab.press("3")
    assert tab.row != first
    tab.press("ArrowLeft")
    assert (tab.row, tab.names()[0]) == (first, TRUTH[first])
    tab.press("Enter")
    skipped = tab.row
    tab.press("ArrowRight")
    answered = {first, *(tab.answer() for _ in range(99))}
    assert len(answered - {skipped}) == 100
    tab.shows("#labelled", "100 of 300")
    tab.shows("#accuracy", "% to 100%")

    parcels = [row for row, text in enumerate(TEXTS) if "parcel" in text and row not in answered]
    tab.press("/", "PARCEL shipping")
    tab.shows("#found", f"34 rows found, {len(parcels)} without a label")
    tab.page.locator("#hits input").first.uncheck()
    tab.press("logi", "Enter")
    tab.shows("#labelled", f"{100 + len(parcels) - 1} of")
    tab.press("ArrowLeft")
    tab.shows("#labelled", "100 of")
    tab.press("ship", "Enter", "Escape")
    tab.shows("#text", TEXTS[tab.row])

    tab.export("table")
    assert given("tickets.labelled.xlsx") == {row: TRUTH[row] for row in {*answered, *parcels[1:]}}
    table = read("tickets.labelled.xlsx")
    assert (table["label"].tolist(), set(table["customer"])) == (TRUTH, {"Jo"})
    tab.export("model")
    assert dsgc.load("tickets.labelled.dsgc").predict(["my parcel"]).tolist() == ["shipping"]


def test_a_second_tab_a_reload_and_a_killed_server_lose_no_answer(open_tab):
    one, two = open_tab("nodes.csv", "--classes", "names.txt"), open_tab()
    answered = {tab.answer() for tab in (one, two, two, one, one, two)}
    assert len(answered) == 6
    waiting = one.row
    one.page.reload()
    assert one.row == waiting
    last = one.answer()

    one.served.process.kill()
    one.served.process.wait()
    waiting = one.row
    assert one.answer() == waiting == one.row
    one.shows("#fault", "Not saved")

    again = open_tab("nodes.csv", "--classes", "names.txt")
    again.shows("#labelled", "7 of")
    again.press("ArrowLeft")
    assert again.answer() == last
    again.export("table")
    assert given("nodes.labelled.csv") == {row: TRUTH[row] for row in {*answered, last}}


def test_from_nothing_to_several_labels_a_row_and_a_script_stays_text(open_tab, write):
    write("odd.csv", [{"id": f"<b>{row}", "text": f"{SCRIPT} {TEXTS[row]}"} for row in range(30)])
    tab = open_tab("odd.csv", "--multi-label")
    tab.shows("#text", SCRIPT)
    tab.shows("#caption", f"<b>{(first := tab.row)}")
    tab.page.click("#write-table")
    tab.shows("#fault", "Nothing was written: a model needs two classes")

    markup = "<img src=x onerror='window.ran = 1'>"
    tab.press(markup, "Enter", SCRIPT, "Enter", "urgent", "Enter", "Enter")
    tab.shows("#choices li:first-child", f"{markup} {SCRIPT}")
    tab.press("Enter")
    tab.shows("#labelled", "1 of 30")
    tab.press("/", "<script> ticket29", "Enter")
    tab.shows("#hits", SCRIPT)
    tab.page.locator("#hits input").check()
    tab.press("2", "Enter")
    tab.export("table")
    assert given("odd.labelled.csv") == {first: f"{markup}; urgent", 29: "urgent"}
    assert tab.page.evaluate("window.ran") is None
    assert tab.page.locator("body img, body script").count() == 0


def test_typing_finds_one_of_77_classes_and_a_held_key_answers_once(open_tab):
    lines = [f"tier_{number}: about subject{number}x" for number in range(77)]
    Path("many.txt").write_text("\n".join(lines))
    tab = open_tab("nodes.csv", "--classes", "many.txt")
    tab.press("t", "i", "e", "r", " ", "7")
    assert tab.names()[0] == "tier_7"
    assert len(tab.names()) == 14
    tab.press("Escape", "subject42x")
    assert tab.names() == ["tier_42", "New class “subject42x”"]
    tab.press("Enter")
    tab.shows("#message", "Saved tier_42")
    for _ in range(3):
        tab.page.keyboard.down("1")
        tab.wait()
    tab.shows("#labelled", "2 of")
