"""HTML gives its visible text, and a text that only speaks of markup keeps its words."""

import html
import random

import pytest

from dsgc_fast.tables.readers.rich_text import VisibleTexts, html_text, visible_text

HIDDEN = [
    "<div hidden>x</div>",
    '<div style="color:red; DISPLAY : None !important"><div>x</div>x</div>',
    "<span style='visibility:hidden'>x<span>x</span>x<br>x</span>",
    '<div style="max-height:0px;overflow:hidden;opacity:0">x</div>',
    "<template><template>x</template>x</template>",
    "<style>/* } */ a, span.pre {display: none}</style><span class='a pre'>x</span>",
    "<style>#top {visibility: hidden}</style><div id=top>x</div>",
    "<p hidden>x<b>x<p>",
    "<ul><li hidden>x<ul><li>x</ul>x<li></ul>",
    "<table><tr hidden><td>x<table><tr><td>x</table></table>",
    "<p hidden>x<section></section>",
    "<p hidden><span>x<div></div>",
    "<p hidden><button><div>x</div></button>x</p>",
    "<ul><li hidden><b>x<ol><li>x</ol>x<li></ul>",
    "<div><span hidden>x</div>",
    "<!--[if mso]><p>x</p><![endif]-->",
]


@pytest.mark.parametrize("hidden", HIDDEN)
def test_hidden_elements_are_left_out_of_pages_and_cells(hidden):
    page = f"<div>one</div>{hidden}two"
    assert html_text(page, "") == visible_text(page) == "one\ntwo"


@pytest.mark.parametrize(
    "page",
    [
        "<p hidden>x<article>seen</article>",
        "<p hidden>x<span>x<p>seen",
        "<ul><li hidden><div>x<ul><li>x</ul><li hidden>x<li>seen</ul>",
        "<dl><dd hidden>x<dd>seen</dl>",
        "<table><tr hidden><td><div>x<tr><td>seen</table>",
    ],
)
def test_a_hidden_element_with_no_end_tag_ends_where_a_browser_ends_it(page):
    assert html_text(page, "") == "seen"


@pytest.mark.parametrize(
    "page",
    [
        '<img hidden src="a"><input type="hidden">seen',
        '<body style="display:none">seen</body>',
        '<td style="font-size:0"><p aria-hidden="true" style="font-size:9px">seen',
        '<p style="overflow:hidden;max-height:0.5em;mso-display:none">seen',
        "<style>@media print{.a{color:red}.b{display:none}}</style><p class=b>seen",
        "<style media=print>.b{display:none}</style><p class=b>seen",
        "<style>.tab{display:none} .tab.open{display:block}</style><p class='tab open'>seen",
        "<style>.a{display:none}</style><p class=a style='display:block'>seen",
    ],
)
def test_what_only_looks_hidden_stays(page):
    assert html_text(page, "") == "seen"


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('<div><span style="color:red">my&nbsp;</span><b>card</b><br></div>', "my card"),
        ('<p class="MsoNormal">my card<o:p></o:p></p>', "my card"),
        ("<P>Caf&eacute; &lt;div&gt;</P>", "Café <div>"),
        ("Hi,<div>my card</div>thanks", "Hi,\nmy card\nthanks"),
        ("Refund <p>my card</p>", "Refund\nmy card"),
        ("Use List<String>\n<p>a < b</p>\nby <jo@a.org>", "Use List<String>\na < b\nby <jo@a.org>"),
        ("I was <b>charged twice</b> today", "I was charged twice today"),
        ('see <a href="https://a.org/?a=1&b=2">this</a>.', "see this."),
        ("Good.<br /><br />Bad.", "Good.\nBad."),
        ("one <br> two <br> three", "one\ntwo\nthree"),
        ("one<p>two", "one\ntwo"),
        ('<div style="a:b">cut sho', "cut sho"),
        ("<jats:p>An abstract</jats:p>", "An abstract"),
        ("<p></p>", ""),
        (
            "<b>Bug</b> in `<div>a</div>` with a <script> tag",
            "Bug in `<div>a</div>` with a <script> tag",
        ),
        ("Tom &amp; Jerry", "Tom & Jerry"),
        ("it&#39;s lost", "it's lost"),
        ("&lt;p&gt;my card&lt;/p&gt;", "my card"),
    ],
)
def test_rich_text_is_its_visible_text(cell, text):
    assert visible_text(cell) == text


@pytest.mark.parametrize(
    "text",
    [
        "Convert List<String> to Map<Object, List<Option>>",
        "Why is Vec<B> slow, and Props<P> not?",
        "if a < b and c > d, or a<b and b>c",
        "How to use a <div> tag",
        "<div> inside <p> is invalid",
        "<br> or <br/>? And what of '<br>', or <hr>",
        "Get the text between <b> and </b>",
        "Why does <p>hello</p> have a margin",
        "Remove <span></span>",
        "XSS with <script>alert(1)</script>",
        '<img src="a.png"> does not load',
        "It fails:\n```jsx\n<div>\n  <b>a</b>\n</div>\n```\nWhy?",
        "<Button>Save</Button> is grey",
        "#include <map>\n#include <time.h>",
        "Jo <jo@example.org> wrote <https://example.org>",
        "Replace & with &amp; in XML",
        "What is &nbsp; for?",
        "AT&T, and a.org/?a=1&copy=2",
    ],
)
def test_a_text_about_code_is_unchanged(text):
    assert visible_text(text) == text


def test_any_words_come_back_from_any_editors_markup():
    words = ["a<b", "<div>", "&amp;", "List<T>", "`", "é", '"', "card", "-->"]
    styles = ["{}", "<b>{}</b>", '<span style="a:b">{}</span>', "{}<br>", "<div>{}</div>"]
    styles += [f"<div>{{}}{hidden}</div>" for hidden in HIDDEN if "{" not in hidden]
    for seed in range(500):
        rng = random.Random(seed)
        chosen = rng.choices(words, k=rng.randint(1, 6))
        cell = " ".join(rng.choice(styles).format(html.escape(word)) for word in chosen)
        assert visible_text(f"<div>{cell}</div>").split() == chosen, seed


def test_no_jumble_of_markup_fails_or_loses_a_word_outside_hidden_elements():
    pieces = ["<", ">", "</", "<b>", "</b>", "<p>", "<br>", "<!--", "`", "&", "&#", "9" * 5000, '"']
    for seed in range(500):
        text = "".join(random.Random(seed).choices([*pieces, " ", "\n", "<a ", "<style>"], k=9))
        assert visible_text(f"{text} last").endswith("last"), seed


def test_only_strings_are_converted():
    texts = VisibleTexts(["<p>a</p>", ["<p>a</p>"], None])
    assert list(texts) == [texts[row] for row in range(3)] == ["a", ["<p>a</p>"], None]
    assert list(texts[:1]) == ["a"]


def test_comments_go_from_html_and_stay_in_markdown():
    assert visible_text("Refund\n<!-- a -->\n<p>my card</p>") == "Refund\nmy card"
    assert visible_text("Bug\n<!-- it fails -->\nin <b>save</b>") == "Bug <!-- it fails --> in save"
