"""What a run is opened with."""

import json
from collections.abc import Mapping

import numpy as np

Tags = Mapping[str, str | int | float | bool]


def tag_text(key: str, value: object) -> str:
    """A number or boolean reads as it would in a JSON `open`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return json.dumps(value)
    raise TypeError(f"tag {key!r} must be text, a number or a boolean, not {type(value).__name__}")
