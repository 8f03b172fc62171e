"""Spelling the IR as LLVM assembly, for any target."""
