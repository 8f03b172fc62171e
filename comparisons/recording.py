"""How a program hands over its results, and when two of them count as the same."""

from typing import NamedTuple

import numpy as np


class Record(NamedTuple):
    value: np.ndarray
    error: float  # allowed, as a share of the largest magnitude in the array

    def difference_from(self, expected: "Record") -> str | None:
        got, wanted = self.value, expected.value
        if (got.dtype.type, got.shape) != (wanted.dtype.type, wanted.shape):
            return f"is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
        if wanted.dtype.kind == "f":
            if not np.isfinite(wanted).all():
                return "is not finite in the reference, so it proves nothing"
            wrong = ~(np.abs(got - wanted) <= self.error * np.abs(wanted).max())
        else:
            wrong = got != wanted
        if not wrong.any():
            return None
        first = tuple(np.argwhere(wrong)[0].tolist())
        example = f"at {list(first)} it is {got[first]}, not {wanted[first]}"
        return f"differs in {wrong.sum()} of {wrong.size} entries; {example}"


records: dict[str, Record] = {}


def record(name: str, value: object, error: float = 1e-5) -> None:
    """Keep a tensor, a vector, a NumPy array or plain data. Floats may differ by `error`, and nothing else at all."""
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if isinstance(value, dict):
        for key, member in value.items():
            record(f"{name}.{key}", member, error)
    elif name in records:
        raise ValueError(f"{name} is recorded twice")
    else:
        records[name] = Record(np.array(value), error)
