"""Analyses and rewrites of the IR that serve every target. `pipeline` gives their order."""
