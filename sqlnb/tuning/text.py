"""Tuning of Text features. For now they keep the textbook's settings."""

from __future__ import annotations

from collections.abc import Sequence

from sqlnb.features import Feature, Text
from sqlnb.scratch import Scratch
from sqlnb.spec import settled
from sqlnb.syntax import Node, sql
from sqlnb.tuning.sample import Sample


def tune_text(sample: Sample, feature: Text, scratch: Scratch, alone: bool) -> tuple[Feature, Sequence[float], Node]:
    return settled(feature), (), sql("SELECT row_id, y, 0 AS evidence FROM $sample", sample=sample.table)
