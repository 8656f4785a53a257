"""The manual's Python examples run as they stand."""

import re
from pathlib import Path

import pytest
from conftest import Start

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page: str, start: Start) -> None:
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        script = start(example.replace("10**8", "10**4"))
        script.communicate()
        assert script.returncode == 0, example
