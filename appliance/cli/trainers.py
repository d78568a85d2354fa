"""What `train` and `enroll` share."""

from __future__ import annotations

import logging

from appliance.speech.model import load_model, model_path
from appliance.speech.model_file import ModelFile, read_model


def model_to_start_from(name: str) -> ModelFile:
    load_model(name)  # it names what is wrong with a damaged one
    return read_model(model_path(name))


def show_progress() -> None:
    """What a trainer logs, which includes the recordings that it leaves out."""
    progress = logging.getLogger("appliance.training")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
