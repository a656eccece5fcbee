"""Other tools' files are read as those tools read them, or refused by name."""

import csv
import io
import json
import mailbox
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dsgc_fast.tables.columns import has_column
from dsgc_fast.tables.reader import read_documents
from dsgc_fast.tables.readers.base import ReadOptions
from dsgc_fast.tables.rows import find_texts
from dsgc_fast.tables.texts import other_texts
from tests.reference.tables import column_batches, open_nodes, read_all


def column(path, name):
    return [cell for batch in column_batches(path, name) for cell in batch]


@pytest.fixture(params=["json", "jsonl", "parquet"])
def records(request, file):
    """Writes records in each format that can nest them."""

    def write(rows):
        if request.param == "parquet":
            pq.write_table(pa.Table.from_pylist(rows), path := file("", "a.parquet"))
            return path
        lines = "\n".join(map(json.dumps, rows))
        return file(json.dumps(rows) if request.param == "json" else lines, f"a.{request.param}")

    return write


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("__label__billing, a text", "billing"),
        ("__label__billing; a text", "billing"),
        ("__label__1 , a text", "1"),
        ("a text __label__billing.", "billing"),
        ("__label__U.S. a text", "U.S."),
        ("__label__a,__label__b a text", '["a", "b"]'),
        ("__label__c++, __label__v1.2: a text", '["c++", "v1.2"]'),
    ],
)
def test_punctuation_after_a_fasttext_label(file, line, label):
    assert read_all(file(f"{line}\n", "train.txt")) == [["text", "label"], ["a text", label]]


NESTED = [
    {"fields": {"text": "é", "a.b": 1}, "votes": [{"by": {"name": "x"}}, {"by": {"name": "y"}}]},
    {"fields": None, "votes": []},
]


def test_a_dotted_name_picks_a_nested_field(records):
    path = records(NESTED)
    assert column(path, "fields.text") == column(path, "Fields.Text") == ["é", ""]
    assert column(path, "fields.a.b") == ["1", ""]
    assert column(path, "votes.by.name") == ['["x", "y"]', ""]
    assert read_all(path)[0] == ["fields", "votes"]


def test_the_texts_of_a_list_of_objects_are_joined(records):
    path = records([{"turns": [{"say": "a\nb"}, {"say": "c"}]}, {"turns": [{"say": "d"}]}])
    assert read_documents(path, text_column="turns.say").texts == ["a\nb\nc", "d"]


def test_errors_list_the_nested_fields(records):
    with pytest.raises(ValueError, match=r"no column with a usual name.*'fields\.text'"):
        find_texts(open_nodes(records(NESTED), ReadOptions()), [])
    with pytest.raises(ValueError, match=r"no column 'fields\.body'.*'fields\.text'"):
        column(records(NESTED), "fields.body")


def test_a_column_with_a_dot_in_its_name_wins(records):
    assert column(records([{"a.b": "flat", "a": {"b": "nested"}}]), "a.b") == ["flat"]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_nested_field_that_only_a_late_record_has(file, name):
    rows = [{"text": "a", "meta": {}}] * 5000 + [{"text": "a", "meta": {"url": "u"}}]
    path = file(json.dumps(rows) if name == "a.json" else "\n".join(map(json.dumps, rows)), name)
    assert column(path, "meta.url")[-2:] == ["", "u"]
    with pytest.raises(ValueError, match=r"no record .* has the key 'meta\.uri'"):
        column(path, "meta.uri")


def test_decimals_read_as_plain_numbers(tmp_path):
    values = [Decimal(text) for text in ("7", "0", "100", "-1.5", "1e-9", "1" * 20)]
    kind = pa.decimal128(38, 18)
    table = {"id": pa.array(values, kind), "lists": pa.array([[v] for v in values], pa.list_(kind))}
    pq.write_table(pa.table(table), path := tmp_path / "a.parquet")
    assert column(path, "id") == ["7", "0", "100", "-1.5", "0.000000001", "1" * 20]
    assert column(path, "lists")[:2] == ['["7"]', '["0"]']


@pytest.mark.filterwarnings("error")
def test_a_parquet_folder_leaves_out_what_spark_does(file, tmp_path):
    gone = ["_old/a.parquet", "_backup.parquet", ".a.parquet", "_k=1/_temp/a.parquet"]
    for name in ["_k=1/a_1.parquet", *gone]:
        pq.write_table(pa.table({"text": [name]}), file("", f"_set/{name}"))
    for at in range(9):
        file("a note", f"_set/_logs/{at}.txt")
    assert read_all(tmp_path / "_set") == [["text", "_k"], ["_k=1/a_1.parquet", "1"]]


def mbox(*headers):
    return "".join(f"From a Mon Jan  1 10:00:00 2024\n{one}\n\nbody\n\n" for one in headers)


def test_any_header_is_a_column(file):
    first = "X-Gmail-Labels: =?utf-8?q?B=C3=BCro?=\nKeywords: a\nkeywords: b"
    path = file(mbox(first, *["Subject: s"] * 300, "List-Id: late"), "a.mbox")
    assert column(path, "x-gmail-labels")[:2] == ["Büro", ""]
    assert column(path, "Keywords")[0] == '["a", "b"]'
    assert column(path, "List-Id")[-1] == "late"
    assert has_column(open_nodes(path, ReadOptions()), "X-Gmail-Labels")
    with pytest.raises(ValueError, match=r"no mail .* header 'Labels'.*'X-Gmail-Labels'"):
        column(path, "Labels")


def test_mail_that_a_mailbox_marks_deleted_is_left_out(file):
    gone = ["X-Status: AD", "X-Mozilla-Status2: 00200000", "X-Evolution: 0000001f-0012"]
    kept = ["X-Status: AF", "X-Status: DELIVERED", "X-Mozilla-Status2: 10400000"]
    kept += ["X-Evolution: 00000002-0011", "Status: RO"]
    mails = [f"Subject: {header}\n{header}" for header in ["X-IMAP: 1 2", *gone, *kept]]
    with pytest.warns(UserWarning, match="deleted or moved: 3,"):
        assert column(file(mbox(*mails), "a.mbox"), "subject") == kept


def test_mail_that_a_maildir_marks_trashed_is_left_out(tmp_path):
    box = mailbox.Maildir(tmp_path / "mail")
    box.colon = "!"  # Windows allows no colon.
    for flags in "ST", "DS", "":
        message = mailbox.MaildirMessage(f"From: a@b.org\nSubject: flags {flags}\n\nbody")
        message.set_subdir("cur")
        message.set_flags(flags)
        box.add(message)
    with pytest.warns(UserWarning, match="deleted or moved: 1,"):
        assert sorted(column(tmp_path / "mail", "subject")) == ["flags", "flags DS"]


@pytest.mark.parametrize(
    ("name", "suffix", "content"),
    [
        ("RIS", ".ris", "\ufeffProvider: A, B\r\n\r\nTY  - JOUR\r\nTI  - A title\r\nER  - \r\n"),
        ("MEDLINE", ".nbib", "\nPMID- 123\nTI  - A title\n"),
        ("BibTeX", ".bib", "% Encoding: UTF-8\n@Article{a,\n title = {A},\n}\n"),
        ("EndNote", ".enw", "%0 Journal Article\n%T A title\n"),
        ("Web of Science", ".ciw", "FN Clarivate Analytics Web of Science\nVR 1.0\nPT J\n"),
        ("PubMed's XML", ".xml", '<?xml version="1.0"?>\n<!DOCTYPE a>\n<PubmedArticleSet>'),
        ("is XML", ".xml", '<?xml version="1.0"?>\n<rows/>'),
        ("SQLite", ".sqlite", b"SQLite format 3\0\xff"),
        ("ARFF", ".arff", "% a\n@RELATION a\n"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(file, name, suffix, content):
    for ending in suffix, ".txt", ".csv", "":
        with pytest.raises(ValueError, match=f"{name}.* is not read; .*CSV"):
            read_all(file(content, f"export{ending}"))


def test_a_table_that_quotes_such_a_record_is_read(file):
    assert len(read_all(file('id,text\n1,"see\nTY  - JOUR\nTI  - A\n@article{a"\n'))) == 2


def test_a_folder_of_references_is_no_folder_of_documents(file):
    file("About these", "set/README.md")
    with pytest.raises(ValueError, match="RIS"):
        read_all(file("TY  - JOUR", "set/a.ris").parent)


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(
    "table",
    [
        'id|text|label\nk|"big screen|x\nc|a mouse|\nf|of 27"|y\n',
        'text|label\ntyped "" here|x\n"big screen|x\nof 27"|y\n',
        'text|label\n"big screen|x\nof 27"|y\n',
        'id|text\nk|"Quoted"\nq|"big screen\n\nc|of 27"\n',
        'id|text|label\nT-8|"a|b"|x\nT-9|"big screen\nT-10|of 27"|y\n',
    ],
)
def test_stray_quotes_never_merge_rows(file, table, separator):
    with pytest.raises(ValueError, match=r"lines \d to \d: .*--no-quotes"):
        read_all(file(table.replace("|", separator)))


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        ('id,text\n1,"Hello\nThanks, Bob"\n', "Hello\nThanks, Bob"),
        ('label,text,n\nx,"Hi,\nBob,\nbye",1\n', "Hi,\nBob,\nbye"),
        ('id\ttext\n1\t"if a:\n\tb\nend"\n', "if a:\n\tb\nend"),
        ('"id"\ttext\n1\t"a\n2\tb"\n', "a\n2\tb"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_cell_of_several_lines_stays_whole(file, table, cell):
    assert read_all(file(table))[1][1] == cell


def test_in_a_file_that_quotes_a_cell_whose_lines_look_like_rows_draws_a_warning(file):
    with pytest.warns(UserWarning, match="lines 2 to 3: .* one row of what look like several"):
        assert read_all(file('id,text\n1,"costs\n3,000"\n2,"a, b"\n'))[1][1] == "costs\n3,000"


@pytest.mark.filterwarnings("error")
def test_in_one_column_the_only_cell_that_needs_quotes_draws_a_warning(file):
    table = 'text\n"big screen\na mouse\nof 27"\nplain\n'
    with pytest.warns(UserWarning, match="lines 2 to 4: .*--no-quotes"):
        assert len(read_all(file(table))) == 3
    for other in ('"a, b"', '"a\nb"', '"a ""b"""'):
        assert len(read_all(file(f"{table}{other}\n"))) == 4


def test_fasttext_may_have_a_comma_and_a_tab_after_a_label(file):
    assert read_all(file("__label__bills,\tmy fees\n", "a.txt"))[1][1] == "bills"


def test_an_unquoted_table_keeps_its_rows_or_is_refused(file):
    for seed in range(300):
        rng = random.Random(seed)
        texts = rng.choices(['"big', '27"', "plain", 'a "b" c', '"whole"'], k=6)
        rows = [f"{rng.choice('abc')}\t{text}\t{rng.choice(['x', ''])}" for text in texts]
        path = file("\n".join(["id\ttext\tlabel", *rows]), "a.tsv")
        assert [row[1] for row in read_all(path, quotes=False)[1:]] == texts
        try:
            n_rows = len(read_all(path))
        except ValueError:
            continue
        assert n_rows == 7, seed


def papers():
    return [
        {
            "Title": f"A study of topic {at}",
            "Abstract Note": f"We show that method {at} beats the others on each of our tasks",
            "摘要": f"我们证明了这种方法在每一项任务上都优于其他方法{at}",
            "Author": f"Doe{at}, Jo",
            "Journal": "Transactions of the Society for the Study of Long Names of Journals",
            "Url": f"https://example.org/a/long/path/of/many/words/to/paper/{at}",
            "Added": f"2024-01-{at + 10} 10:00:00",
        }
        for at in range(9)
    ]


def unread(path):
    table = open_nodes(path, ReadOptions())
    list(table.read(find_texts(table, [])))
    return other_texts(table, "Title", ["Title"])


def test_the_columns_of_text_beside_the_one_that_is_read(file):
    writer = csv.DictWriter(text := io.StringIO(), papers()[0])
    writer.writeheader()
    writer.writerows(papers())
    assert unread(file(text.getvalue())) == ["Abstract Note", "摘要"]


def test_nested_texts_beside_the_one_that_is_read(records):
    rows = [{"Title": paper["Title"], "about": paper} for paper in papers()]
    assert unread(records(rows)) == ["about.Abstract Note", "about.摘要"]
