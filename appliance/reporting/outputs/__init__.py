"""The outputs that a config can ask for. A new one is a new package here, and nothing else.

Its `__init__` declares a subclass of OutputSettings, which registers it. That is imported at every start, so it leaves
its delivery and its libraries to be imported where the config uses them.
"""

from importlib import import_module
from pkgutil import iter_modules

from appliance.reporting.settings import OutputSettings

for _package in iter_modules(__path__):
    import_module(f"{__name__}.{_package.name}")

OUTPUTS = OutputSettings.by_table
