"""Scalar, matrix, struct and tensor types."""
