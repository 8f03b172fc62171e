import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_example_of_the_readme(tmp_path):
    program = tmp_path / "readme.py"
    program.write_text(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1])
    counts = runpy.run_path(str(program))["counts"]
    assert counts[0, 0] == 0 and counts[500, 1000] == 200  # -2 - i escapes at once, and 0 never does


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", README)) == {page.name for page in (ROOT / "docs").iterdir()}
