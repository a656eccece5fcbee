"""``python -m dsgc_fast``: the same as the ``dsgc-fast`` command."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="dsgc-fast")
