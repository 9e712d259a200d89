"""Immutable, JSON-serialisable records: the base of settings, fitted models and results."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

Name: TypeAlias = str | int
"""A column's name."""

Array: TypeAlias = Annotated[
    NDArray[Any],
    PlainValidator(lambda values: np.ascontiguousarray(values, dtype=float)),
    PlainSerializer(lambda values: values.tolist()),
]
"""Any array in a signature; floats, stored as a JSON list, in a record's field."""


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        hide_input_in_errors=True,
        ser_json_inf_nan="constants",
        defer_build=True,
    )
