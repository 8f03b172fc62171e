"""The disk cache: a `store` of checked entries, and plain data for what goes into them.

Targets keep their code here, keyed on the IR. `runtime.replay` keeps the records that find that code without a trace.
"""
