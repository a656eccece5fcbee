"""The manual's figures on corpora and filters. ``TOPIC --help`` lists its options."""

import pkgutil
import runpy
import sys
from pathlib import Path

SHARED = ("__main__", "inputs", "peer")


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    topics = [module.name for module in modules if module.name not in SHARED]
    if len(sys.argv) < 2 or sys.argv[1] not in topics:
        sys.exit(f"usage: python -m benches.corpora {{{','.join(topics)}}} [OPTIONS]")
    runpy.run_module(f"{__package__}.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)


main()
