"""The flags that apply to each of a command's inputs, for the readers' advice."""

_COLUMNS = {role: f"--{role}-column" for role in ("id", "text", "label")}

NODE_FLAGS = _COLUMNS | {
    "encoding": "--encoding",
    "separator": "--separator",
    "quotes": "--no-quotes",
    "sheet": "--sheet",
}
LABEL_FLAGS = _COLUMNS | {"encoding": "--labels-encoding"}
EDGE_FLAGS = {role: f"--{role}-column" for role in ("source", "target", "weight")} | {
    "encoding": "--encoding"
}
