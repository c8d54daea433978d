"""The lengths of rows in scratch."""

from typing import Any

from pbgen.lang import lanes

from .elements import ceiling


def whole_vectors(length: Any, dtype: Any) -> Any:
    return ceiling(length, lanes(dtype)) * lanes(dtype)


def odd_vectors(length: Any, dtype: Any) -> Any:
    """Rows that are this far apart fall in different sets of a cache."""
    return (ceiling(length, lanes(dtype)) | 1) * lanes(dtype)
