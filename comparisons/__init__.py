"""Runs whole programs under lanewise and under Quadrants, and compares what they produce."""
