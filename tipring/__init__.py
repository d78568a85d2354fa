"""Spots typed phrases in speech. docs/library.md is the guide.

>>> import tipring
>>> for hit in tipring.spot_file("call.wav", ["gift card", "operator"]):
...     print(hit.phrase, hit.start, hit.confidence)
"""

from tipring._spotter import PhraseHit, Spotter, SpotterStream, spot, spot_file

__all__ = ["PhraseHit", "Spotter", "SpotterStream", "spot", "spot_file"]
