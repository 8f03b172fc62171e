"""The intermediate representation: typed SSA over scalars, with structured regions.

`nodes` has the data structures and `ops` every kind of op. `interpreter` defines what they mean.
"""
