import time

PATIENCE_SECONDS = 60


def wait_until(condition, seconds=PATIENCE_SECONDS, pause=0.02):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value
