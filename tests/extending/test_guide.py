import re
import runpy
from pathlib import Path


def test_the_examples_of_the_guide_run_as_one_program(tmp_path):
    guide = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    program = tmp_path / "guide.py"
    program.write_text("\n\n".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)))
    assert runpy.run_path(str(program))["bounds"][1].low == -0.5
