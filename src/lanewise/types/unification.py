"""Which conversions are safe, and which type two others have in common. New types have a say in both."""

from __future__ import annotations

import numpy as np

from lanewise.types.base import Conversion, Type
from lanewise.types.promotion import promote
from lanewise.types.scalars import Scalar


class TypingContext:
    """The `typingctx` or `context` that extensions receive."""

    def can_convert(self, source: Type, target: Type) -> Conversion | None:
        if source == target:
            return Conversion.exact
        if isinstance(source, Scalar) and isinstance(target, Scalar):
            if not np.can_cast(source.numpy, target.numpy):
                return Conversion.unsafe
            return Conversion.promote if source.numpy.kind == target.numpy.kind else Conversion.safe
        return source.can_convert_to(self, target) or target.can_convert_from(self, source)

    def unify_pairs(self, a: Type, b: Type) -> Type | None:
        if isinstance(a, Scalar) and isinstance(b, Scalar):
            return promote(a, b)
        if common := a.unify(self, b) or b.unify(self, a):
            return common
        for source, target in (a, b), (b, a):
            if (self.can_convert(source, target) or Conversion.unsafe) <= Conversion.safe:
                return target
        return None


CONTEXT = TypingContext()
