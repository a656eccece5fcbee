"""Time ``dsgc-fast label`` from an answer to the next question, through HTTP, while refits run.

    python -m benches.page [--set NAME] [--answers 200] [--pause 0.05] [OPTION...]

The set's true labels answer, each ``--pause`` seconds after its question. That is shorter than a
refit, so one is always running. Other options, such as ``--encoder auto``, go to the command.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np

from dsgc_fast.tables.output import write_table

from .data import class_names, read_nodes


class Served(NamedTuple):
    process: subprocess.Popen[str]
    link: str

    def request(self, path: str, body: object = None, **headers: str) -> HTTPResponse:
        """A GET, or with ``body`` a POST, with the link's token unless a header replaces it."""
        link = urlsplit(self.link)
        connection = HTTPConnection(link.netloc, timeout=120)
        headers = {"Authorization": f"Bearer {link.fragment}", "Connection": "close"} | headers
        data = None if body is None else json.dumps(body)
        connection.request("GET" if data is None else "POST", path, data, headers)
        return connection.getresponse()

    def call(self, action: str, **body: object) -> Any:
        with self.request(f"/api/{action}", {"shown": None} | body) as response:
            assert response.status == 200, response.read()
            return json.load(response)


@contextmanager
def serving(*arguments: str | Path) -> Iterator[Served]:
    """Runs ``dsgc-fast label``, and kills it at the end."""
    command = [sys.executable, "-m", "dsgc_fast", "label", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            link = process.stdout.readline().strip()
            assert link, "the command printed no link"
            yield Served(process, link)
        finally:
            process.kill()


def timed(served: Served, action: str, **body: object) -> tuple[float, Any]:
    start = time.perf_counter()
    reply = served.call(action, **body)
    return time.perf_counter() - start, reply


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the labelling page's server.")
    parser.add_argument("--set", dest="name", default="stackoverflow")
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.05)
    arguments, options = parser.parse_known_args()
    nodes = read_nodes(arguments.name)
    classes = class_names(arguments.name)
    with TemporaryDirectory() as folder:
        table, names = Path(folder, "nodes.csv"), Path(folder, "names.txt")
        write_table(table, {"text": [node["text"] for node in nodes]})
        names.write_text("\n".join(classes), encoding="utf-8")
        start = time.perf_counter()
        with serving(table, "--classes", names, "--no-browser", "-q", *options) as served:
            question = served.call("start")["question"]
            print(f"{len(nodes):,} rows and {len(classes)} classes")
            print(f"first question: {time.perf_counter() - start:.1f} s")
            seconds = []
            for _ in range(arguments.answers):
                time.sleep(arguments.pause)
                labels = [nodes[row := question["row"]]["label"]]
                took, reply = timed(served, "answer", rows=[row], labels=labels, shown=row)
                assert not reply["progress"]["fault"]
                question = reply["question"]
                seconds.append(took)
            median, most, worst = 1000 * np.quantile(seconds, [0.5, 0.95, 1])
            print(f"next question: median {median:.0f} ms, 95% {most:.0f} ms, worst {worst:.0f} ms")
            print(f"search: {1000 * timed(served, 'search', query='the', last=[])[0]:.0f} ms")
            print(f"table: {timed(served, 'export', what='table')[0]:.1f} s")
            print(reply["progress"]["advice"])


if __name__ == "__main__":
    main()
