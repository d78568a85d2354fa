import pytest

from appliance.control.callers import add_caller, list_callers, remove_caller
from appliance.errors import UserError


def test_a_number_moves_between_the_lists_however_it_is_typed(start, tmp_path):
    (tmp_path / "book.txt").write_text("202 555 0177")
    control = start('state_dir = "."\n[callers]\nknown = "202-555-0100"\nknown_files = ["book.txt"]')
    control.remembered.add("2025550155", "us")
    assert add_caller(control, "known", "(202) 555-0123").standing == "known"
    assert add_caller(control, "blocked", "+12025550123").standing == "blocked"
    assert list_callers(control) == (["202-555-0100"], ["+12025550123"], ["+1 2025550155"], {"book.txt": 1})
    for number in ("2025550100", "202 555 0123", "202.555.0155"):
        assert remove_caller(control, number).standing is None
    assert list_callers(control)[:3] == ([], [], [])
    for number, message in (
        ("2025550177", "through a file"),
        ("2025550178", "not listed"),
        ("Jane", "not a telephone"),
    ):
        with pytest.raises(UserError, match=message):
            remove_caller(control, number)
