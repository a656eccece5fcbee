"""The attribute filter F in torch models. Importing this package loads torch, but not PyG."""

from typing import TYPE_CHECKING, Any

from ..validation.extras import require

require("torch")

from .linear import AttributeLinear, with_attribute_filter  # noqa: E402

if TYPE_CHECKING:
    from .transform import AttributeFilter as AttributeFilter

__all__ = ["AttributeLinear", "with_attribute_filter"]


def __getattr__(name: str) -> Any:
    if name == "AttributeFilter":
        from .transform import AttributeFilter

        return AttributeFilter
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
