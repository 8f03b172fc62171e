"""What all tensors have in common."""

from lanewise.types.arrays import Array


class Tensor:
    kernel_type: Array
    kernel_words: bytes
