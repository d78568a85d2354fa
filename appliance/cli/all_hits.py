"""Every hit of each recording, with no list to weigh them, for the commands that count hits."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from appliance.cli.recordings import Blocks, RecordingsWalk
from appliance.lists.recorded_call import Heard, RecordedCall
from appliance.speech.decoder import Decoder
from appliance.speech.model import Model
from appliance.speech.spotting import PhrasePlan


class HeardRecording(NamedTuple):
    path: str
    channels: int
    seconds: float
    heard: list[Heard]


def walk_for_hits(model: Model, plan: PhrasePlan) -> RecordingsWalk[HeardRecording]:
    def listen(path: str, channels: int, blocks: Blocks) -> Iterator[HeardRecording]:
        call = RecordedCall({})
        told = call.listen(Decoder(model), plan, blocks, [None] * channels)
        heard = [each for each in told if isinstance(each, Heard)]
        yield HeardRecording(path, channels, call.seconds, heard)

    return RecordingsWalk(listen)
