"""Mail and pages are read as the text that a person sees."""

from email.message import EmailMessage

import pytest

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


@pytest.mark.filterwarnings("error")
def test_a_maildir_and_its_hidden_subfolders(file, tmp_path):
    for folder in "Maildir", "Maildir/.Billing":
        file(bytes(mail()), f"{folder}/cur/1704.M1.host,S")
        file("3 V1 N2", f"{folder}/dovecot-uidlist")
        file(bytes(mail()), f"{folder}/tmp/half")
        (tmp_path / folder / "new").mkdir()
    found = records(tmp_path / "Maildir")
    assert [(row["folder"], row["subject"]) for row in found] == [
        ("Billing", "Rückfrage"),
        ("", "Rückfrage"),
    ]


def test_thunderbirds_own_folder(file, tmp_path):
    def saved(subject, status, line=b"From - Mon Jan 01 09:30:00 2024\r\n"):
        return line + bytes(mail(subject, headers={"X-Mozilla-Status": status}, cte="base64"))

    file(saved("moved", "0009") + saved("a", "0001", b"From \r\n"), "Local/Inbox")
    file(saved("moved", "0001", b"From \r\n"), "Local/Inbox.sbd/Billing")
    for empty in "Trash", "Trash.msf", "Inbox.msf":
        file("", f"Local/{empty}")
    with pytest.warns(UserWarning, match="marks them deleted or moved: 1,") as caught:
        found = [(row["folder"], row["text"]) for row in records(tmp_path / "Local")]
    assert (found, len(caught)) == ([("Inbox", f"a\n\n{BODY}"), ("Billing", f"moved\n\n{BODY}")], 1)


def test_a_folders_files_with_no_suffix_are_told_by_their_content(file, tmp_path):
    notes = ["From: Alice\nHi Bob", "From Alice\nNote: hi", "Subject: a\n\nb"]
    for name, content in enumerate([bytes(mail(cte="base64")), "<!DOCTYPE html><p>page", *notes]):
        file(content, f"docs/{name}")
    texts = [row["text"] for row in records(tmp_path / "docs")]
    assert texts == [f"Rückfrage\n\n{BODY}", "page", *notes]


def test_opening_hours_do_not_start_a_mail(file):
    body = "From 9:00 to 17:00\nPhone: 555\n\nFrom Jo\nhttps://example.org"
    one = f"From 17@xxx Mon Jan 01 09:30:00 +0000 2024\nSubject: a\n\n{body}\n\n"
    assert [row["text"] for row in records(file(one * 2, "a.mbox"))] == [f"a\n\n{body}"] * 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("charset", "codec", "word"),
    [
        ("koi8-r", "koi8-r", "счёт"),
        ("ISO-2022-JP", "iso2022_jp", "請求"),
        ("x-gbk", "gbk", "账单"),
        ("latin1", "cp1252", "5€"),
        ("ascii", "utf-8", "café"),
    ],
)
def test_an_unencoded_subject_is_in_the_bodys_charset(file, charset, codec, word):
    content = f"Subject: {word}\nContent-Type: text/plain; charset={charset}\n\n{word}"
    assert records(file(content.encode(codec), "a.eml"))[0]["text"] == f"{word}\n\n{word}"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("text/plain; charset*0=a; charset*=b\n\nbody", "body"),
        ("text/html\n\n<meta charset=koi8-r>счёт", "счёт"),
        ("text/plain; format=flowed; delsp=yes\n\nre \nfund  \nme\n-- \nJo", "refund me\n-- \nJo"),
        (
            "multipart/mixed; boundary=z\n\n--z\n\nbody\n--z\n"
            "Content-Disposition: inline; filename=a.log\n\nlog\n--z--",
            "body",
        ),
        (
            "multipart/mixed; boundary=z\n\n--z\n\nabove\n--z\n"
            "Content-Type: image/png\n\nPNG\n--z\n\nbelow\n--z--",
            "above\n\nbelow",
        ),
        ("text/plain; name*\n\nbody", "body"),
    ],
)
def test_bodies_as_mail_programs_show_them(file, content, text):
    assert records(file(f"Content-Type: {content}".encode("koi8-r"), "a.eml"))[0]["text"] == text


@pytest.mark.parametrize(
    "content",
    [
        "Content-Transfer-Encoding: base64\n\nYWJjZ",
        "Subject: a\nbroken line\nContent-Transfer-Encoding: base64\n\nYWJj",
        "Content-Type: multipart/mixed; boundary=z\n\n--y\n\nYWJj",
    ],
)
def test_a_mail_that_stays_encoded_draws_a_warning(file, content):
    with pytest.warns(UserWarning, match="damaged mails"):
        records(file(content, "a.eml"))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<title>A</title><script>x<y</script><p>b<b>c</b>\n d<br>e</p>", "A\nbc d\ne"),
        ("<td>a</td><td>b &amp; caf&eacute;&nbsp;c", "a\nb & café c"),
        ("a<!-- <p>b --><![if x]> c < d &", "a c < d &"),
        ("<div>" * 20_000 + "deep", "deep"),
        (f'<img src="data:{"a" * 2**20}">b', "b"),
        ("<a " + "b " * 2**18 + ">c", "c"),
        (f"a&#{'9' * 10**4};", "a\ufffd"),
        ("<html><body>a</body></html><p>a footer", "a\na footer"),
        ("a</br>b</p>c\0", "a b c\ufffd"),
        ("a<div hidden><p>cut <a href='", "a"),
        ("a<script>cut", "a"),
        ("", ""),
    ],
    ids=range(12),
)
def test_a_page_is_its_visible_text(file, page, text):
    assert records(file(page, "a.html"))[0]["text"] == text


@pytest.mark.parametrize(
    ("charset", "text"), [("windows-1251", "счёт"), ("utf-16", "café"), ("iso-2022-jp", "請求")]
)
def test_a_page_in_the_encoding_that_it_declares(file, charset, text):
    page = f'<meta charset="{charset}"><p>{text}'.encode(charset)
    assert records(file(page, "a.htm"))[0]["text"] == text


@pytest.mark.parametrize(
    ("charset", "saved", "option"),
    [("utf-8", "utf-8", "cp1252"), ("latin1", "utf-8", "utf-8"), ("utf-8", "cp1252", "cp1252")],
)
def test_a_page_whose_charset_and_the_option_differ(file, charset, saved, option):
    page = f'<meta charset="{charset}">café'.encode(saved)
    assert records(file(page, "a.htm"), encoding=option)[0]["text"] == "café"
