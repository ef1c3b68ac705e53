"""Tuning: from a draft spec to the most accurate one that we can make."""

from __future__ import annotations

from dataclasses import replace

from sqlnb.engines.engine import Engine
from sqlnb.features import Binned, Gaussian
from sqlnb.scratch import Scratch
from sqlnb.source import Source
from sqlnb.spec import Spec


def tune(engine: Engine, source: Source, spec: Spec, scratch: Scratch) -> Spec:
    features = (Gaussian(f.column) if isinstance(f, Binned) and f.edges is None else f for f in spec.features)
    return replace(spec, features=tuple(features))
