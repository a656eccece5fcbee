"""The examples of a manual. To record those of a release, for ``test_release.py``:

python -m tests.project.manual COMMIT
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).with_name("released_examples.json")


def examples(markdown: str) -> list[tuple[str, str]]:
    """Each ``python`` and ``sh`` block, with its language. A ``py`` block is a fragment."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", markdown, re.MULTILINE | re.DOTALL)


def record(commit: str) -> None:
    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=ROOT, encoding="utf-8")

    names = git("ls-tree", "--name-only", commit, "README.md", "docs/").split()
    pages = {name: examples(git("show", f"{commit}:{name}")) for name in names if ".md" in name}
    recorded = {"commit": commit, "pages": {name: found for name, found in pages.items() if found}}
    RELEASED.write_text(json.dumps(recorded, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    record(*sys.argv[1:])
