"""The command tells bad input from a bug by the error's type, and names its own flags."""

import click
import pytest

from dsgc_fast.cli.errors import FAILED, REFUSED, report
from dsgc_fast.errors import InputError, InputTypeError

COMMAND = click.Command(
    "cluster", params=[click.Option(["--min-df"]), click.Option(["-k", "--clusters"])]
)


@pytest.mark.parametrize(
    ("kind", "status"),
    [(InputError, REFUSED), (InputTypeError, REFUSED), (ValueError, FAILED), (TypeError, FAILED)],
)
def test_only_our_types_are_refusals(kind, status):
    assert report(kind("no traceback, and so no source"), debug=False) == status


@pytest.mark.parametrize(
    ("message", "added"),
    [
        ("min_df=2 removed them; lower min_df.", " (min_df is --min-df)"),
        ("n_clusters must be at most 3", " (n_clusters is --clusters)"),
        ("lower max_features", ""),  # This command has no such flag.
        ("min_df.csv has no column 'min_df', nor has runs/min_df", ""),
        ("admin_df is empty", ""),
    ],
)
def test_a_flag_is_named_for_a_python_option_and_not_for_the_users_words(message, added, capsys):
    report(InputError(message), debug=False, command=COMMAND)
    assert capsys.readouterr().err == f"Error: {message}{added}\n"
