"""Make the README's relative links absolute, in place, since PyPI has none of the files.

python .ci/pypi_readme.py REPOSITORY_URL COMMIT_OR_TAG
"""

import re
import sys
from pathlib import Path

_RELATIVE_LINK = re.compile(r"(?P<image>!?)(?P<text>\[[^\]]*\])\((?![a-z]+:|#)(?P<path>[^)\s]+)\)")


def absolute_links(markdown: str, repository: str, revision: str) -> str:
    def absolute(link: re.Match[str]) -> str:
        view = "raw" if link["image"] else "blob"
        return f"{link['image']}{link['text']}({repository}/{view}/{revision}/{link['path']})"

    return _RELATIVE_LINK.sub(absolute, markdown)


if __name__ == "__main__":
    readme = Path("README.md")
    readme.write_text(absolute_links(readme.read_text("utf-8"), *sys.argv[1:]), "utf-8")
