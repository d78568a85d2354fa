"""The quicker cases of tests/benchmarks/limits.py, which has one for each stated limit."""

import pytest

from tests.benchmarks.limits import try_case


@pytest.mark.parametrize("case", ["states", "past-triphones", "past-one-state", "past-recordings", "past-lists"])
def test_a_limit_holds_in_a_gigabyte(case):
    held, _, _, said = try_case(case)
    assert held, said
