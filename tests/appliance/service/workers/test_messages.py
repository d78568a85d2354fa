from hypothesis import given
from hypothesis import strategies as st

from appliance.service.workers.messages import Unpacker, pack


@given(st.lists(st.binary(max_size=600)), st.integers(1, 700))
def test_messages_survive_any_cutting(messages, size):
    data, unpacker = b"".join(map(pack, messages)), Unpacker()
    assert [each for at in range(0, len(data), size) for each in unpacker.feed(data[at : at + size])] == messages
