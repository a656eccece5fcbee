"""The public signatures and flags of the ``dsgc_fast`` that is imported.

Run on a release, this prints the file that ``test_release.py`` compares with:

    python tests/project/surface.py > tests/project/release/VERSION.json
"""

import inspect
import json

import click

import dsgc_fast as dsgc
from dsgc_fast.cli import main

SUBMODULES = ("convolution", "diagnostics", "distributed", "filters", "nn", "report")
PLAIN = (bool, int, float, str, tuple, type(None))


def signature(function):
    """Each parameter as ``[name, kind]``, followed by its default if it has one."""
    return [
        [p.name, p.kind.name, *([] if p.default is p.empty else [repr(p.default)])]
        for p in inspect.signature(function).parameters.values()
    ]


def signatures():
    found = {name: getattr(dsgc, name) for name in dsgc.__all__ if name not in SUBMODULES}
    for name in SUBMODULES:
        module = getattr(dsgc, name)
        found |= {f"{name}.{key}": getattr(module, key) for key in module.__all__}
    for name, value in list(found.items()):
        for key, member in inspect.getmembers(value) if inspect.isclass(value) else ():
            home = getattr(getattr(member, "fget", member), "__module__", None) or ""
            if not key.startswith("_") and home.startswith("dsgc_fast"):
                found[f"{name}.{key}"] = member
    return {name: signature(value) if callable(value) else [] for name, value in found.items()}


def flags():
    """What each spelling of each flag takes. An argument goes by its place."""
    found, context = {}, click.Context(main)
    for name in main.list_commands(context):
        parameters = main.get_command(context, name).params
        arguments = [p for p in parameters if isinstance(p, click.Argument)]
        for p in parameters:
            about = {
                "values": 0 if getattr(p, "is_flag", False) else p.nargs,
                "repeats": p.multiple,
                "required": p.required,
                "default": repr(p.default if isinstance(p.default, PLAIN) else None),
                "choices": list(getattr(p.type, "choices", None) or getattr(p.type, "words", ())),
            }
            for key in [arguments.index(p)] if p in arguments else p.opts + p.secondary_opts:
                found[f"{name} {key}"] = about
    return found


if __name__ == "__main__":
    entries = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in (signatures() | flags()).items())
    print("{\n" + ",\n".join(entries) + "\n}")
