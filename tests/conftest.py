import pytest
from hypothesis import settings

from appliance.speech.model import load_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share its fixtures, and so one process. So do all that need the example dialplan's port."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("asterisk" if hasattr(item.module, "Exchange") else str(item.path)))
        if any(hasattr(item.module, peer) for peer in ("Exchange", "ModemSimulator", "SoundCard")):
            item.add_marker(pytest.mark.live)


@pytest.fixture(scope="session")
def en():
    return load_model("en")
