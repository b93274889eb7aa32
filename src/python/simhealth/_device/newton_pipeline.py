"""Finds the CollisionPipeline behind a Contacts, which does not name it."""

import gc
from typing import Any

import newton


def _live_pipelines(model: Any) -> list[Any]:
    # isinstance would ask each object for its class, which runs the code of a lazy proxy.
    pipelines = (
        each for each in gc.get_objects() if issubclass(type(each), newton.CollisionPipeline)
    )
    return [each for each in pipelines if getattr(each, "model", None) is model]


def pipelines_of(model: Any) -> list[Any]:
    """All that the program still has for this model."""
    if len(pipelines := _live_pipelines(model)) < 2:
        return pipelines
    del pipelines
    gc.collect()  # One that the program has dropped may be waiting in a cycle.
    return _live_pipelines(model)
