"""`python -m comparisons.launch LIBRARY PROGRAM OUTPUT` runs a program with `lanewise` standing for LIBRARY."""

import importlib
import os
import pickle
import runpy
import sys
from pathlib import Path

from comparisons.recording import records

if __name__ == "__main__":
    library, program, output = sys.argv[1:]
    os.environ["LW_OFFLINE_CACHE"] = "0"
    sys.modules["lanewise"] = importlib.import_module(library)
    runpy.run_path(program, run_name="__main__")
    Path(output).write_bytes(pickle.dumps(records))
