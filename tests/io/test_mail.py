"""Mail and pages are read as the text that a person sees."""

from email.message import EmailMessage

import pytest

from dsgc_fast.io.readers import markup
from tests.reference.tables import read_all

BODY = "Die Überweisung kam nie an. " * 4 + "Grüße"


def mail(subject="Rückfrage", body=BODY, headers=(), **options):
    message = EmailMessage()
    for name, value in {
        "Subject": subject,
        "From": "Jörg <j@example.org>",
        **dict(headers),
    }.items():
        message[name] = value
    message.set_content(body, **options)
    return message


def records(path, **options):
    header, *rows = read_all(path, **options)
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
@pytest.mark.parametrize("subtype", ["plain", "html"])
def test_each_encoding_is_decoded(file, cte, charset, subtype):
    body = BODY if subtype == "plain" else f"<style>p {{}}</style><p>{BODY}</p>"
    content = bytes(mail(body=body, cte=cte, charset=charset, subtype=subtype))
    for saved in content, b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"):
        (found,) = records(file(saved.replace(b"base64", b"BASE64 "), "a.eml"))
        assert (found["text"], found["from"]) == (f"Rückfrage\n\n{BODY}", "Jörg <j@example.org>")


def test_one_alternative_is_read_and_no_attachment(file):
    message = mail(body="plain", headers={"Date": "Mon, 1 Jan 2024 09:30:00 +0100"})
    message.add_alternative("<p>marked</p>", subtype="html")
    message.add_attachment("a log", filename="a.txt")
    (found,) = records(file(bytes(message), "a.eml"))
    assert (found["text"], found["date"]) == ("Rückfrage\n\nplain", "2024-01-01 09:30:00+01:00")


def test_a_mail_that_names_no_charset(file):
    path = file("Subject: café\n\ndéjà".encode("cp1252"), "a.eml")
    with pytest.warns(UserWarning, match="name no charset .give it with --encoding"):
        records(path)
    assert records(path, encoding="cp1252")[0]["text"] == "café\n\ndéjà"


def test_a_mailbox_and_its_threads(file):
    heads = [
        {"Message-ID": "<c@x>", "In-Reply-To": "<b@x>"},
        {"Message-ID": "<b@x>", "References": "<lost@x> <a@x>"},
        {"Message-ID": "<d@x>"},
        {},
        {"Message-ID": "<d@x>"},
    ]
    body = "one\n\nFrom Monday at 10:30 on\n>From here"
    line = b"From j at a.rather.long.name.example.org  Mon Jan  1 09:30:00 2024\n"
    content = b"\n".join(line + bytes(mail("Hi", body, head)) for head in heads)
    found = records(file(content, "box/billing.mbox").parent)
    assert [row["id"] for row in found] == ["c@x", "b@x", "d@x", "billing.mbox:4", "billing.mbox:5"]
    assert [row["thread"] for row in found] == ["lost@x", "lost@x", "d@x", "", "d@x"]
    assert {(row["text"], row["folder"]) for row in found} == {
        (f"Hi\n\n{body.replace('>', '')}", "billing")
    }
    assert len(records(file(content, "Inbox"))) == 5
    with pytest.raises(ValueError, match="does not start as a mailbox"):
        records(file(content.replace(b"\n", b"\r"), "a.mbox"))


def test_a_maildir(file, tmp_path):
    file(bytes(mail()), "Maildir/cur/1704.M1.host,S")
    (tmp_path / "Maildir/tmp").mkdir()
    assert records(tmp_path / "Maildir")[0]["subject"] == "Rückfrage"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<title>A</title><script>x<y</script><p>b<b>c</b>\n d<br>e</p>", "A\nbc d\ne"),
        ("<td>a</td><td>b &amp; caf&eacute;&nbsp;c", "a\nb & café c"),
        ("a<!-- <p>b --><![if x]> c < d &", "a c < d &"),
        ("<div>" * 20_000 + "deep", "deep"),
        (f'<img src="data:{"a" * 2**20}">b', "b"),
    ],
    ids=range(5),
)
def test_a_page_is_its_visible_text(file, page, text):
    assert records(file(page, "a.html"))[0]["text"] == text


def test_the_pieces_in_which_a_page_is_parsed_change_nothing(monkeypatch):
    for size in range(1, 12):
        monkeypatch.setattr(markup, "_PIECE_CHARS", size)
        page = "<p class='a b'>one  two&amp;three </p><style>x</style>four <i>five</i>"
        assert markup.html_text(page, "") == "one two&three\nfour five"


@pytest.mark.parametrize(("charset", "text"), [("windows-1251", "счёт"), ("utf-16", "café")])
def test_a_page_in_the_encoding_that_it_declares(file, charset, text):
    page = f'<meta charset="{charset}"><p>{text}'.encode(charset)
    assert records(file(page, "a.htm"))[0]["text"] == text
