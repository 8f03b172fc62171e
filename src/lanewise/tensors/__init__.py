"""Values and tensors in host scope, and their passage to kernels."""
