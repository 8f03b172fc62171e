"""The program behind `python -m lanewise demo`. It uses only the public API."""
