"""The config file: its keys, how it is read and checked, and how the one in force is edited and saved."""

from appliance.lists.phrase_list import PhraseList
from appliance.service.config.lines import MAX_LINES, LineConfig
from appliance.service.config.reading import KEYS, Config, load_config, parse_config
from appliance.service.config.sections import ClipSettings

__all__ = ["KEYS", "MAX_LINES", "ClipSettings", "Config", "LineConfig", "PhraseList", "load_config", "parse_config"]
