"""Kernel objects, their launches, and the session that `lw.init` starts."""
