"""The English stop list, which is read from a file that scikit-learn could move."""

import subprocess
import sys


def test_english_stop_words_are_scikit_learns_and_do_not_import_it():
    script = "import sys; from dsgc_fast.text.stop_words import resolve; words = resolve('en'); "
    script += "assert 'sklearn' not in sys.modules; from sklearn.feature_extraction import text; "
    script += "assert words == text.ENGLISH_STOP_WORDS"
    subprocess.run([sys.executable, "-c", script], check=True)
