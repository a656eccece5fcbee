"""What ``--save`` writes, and says that it wrote."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("command", ["classify nodes.csv", "cluster nodes.csv -k 3"])
def test_addresses_link_new_rows_and_are_not_in_the_file(command, run, write, tickets):
    senders = [f"user{row % 12}@example.org, all{row % 3}@example.org" for row in range(60)]
    write("nodes.csv", [row | {"from": cell} for row, cell in zip(tickets, senders, strict=True)])
    said = run(f"{command} --link-by from --link-separator , --save model.dsgc").err
    assert ", plus hashes of the --link-by values;" in said
    assert b"example.org" not in Path("model.dsgc").read_bytes()
    write("new.csv", [{"id": "n", "text": "hello", "from": "x@example.org,user1@example.org"}])
    assert "and 5 to fitted documents" in run("predict model.dsgc new.csv").err


@pytest.mark.parametrize("command", ["classify nodes.csv", "cluster nodes.csv -k 3"])
def test_without_documents_one_rows_word_is_not_in_the_file(command, run, write, tickets):
    tickets[1]["text"] += " zq81hunterx"
    write("nodes.csv", tickets)
    said = run(f"{command} --save model.dsgc --without-documents").err
    assert "the words that two or more documents share" in said
    assert b"zq81hunterx" not in Path("model.dsgc").read_bytes()
