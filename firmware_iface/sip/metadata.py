"""What a recording session's metadata (RFC 7865) says of who is talking. It also reads the forms of its drafts."""

from __future__ import annotations

from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from firmware_iface.sip.message import SipMessage, read_party
from firmware_iface.sip.notices import Parties

METADATA = "application/rs-metadata"


class Metadata(NamedTuple):
    parties: Parties
    senders: dict[str, list[int]]
    """By a stream's label: the participants who are heard in it, counted from 0."""

    def side(self, label: str | None, position: int, streams: int) -> str | None:
        """Nothing marks the caller, so it is taken to be named first. None for a mixture of both."""
        senders = self.senders.get(label or "") or ([position] if streams > 1 else [])
        if len(senders) != 1:
            return None
        return ("caller", "callee")[senders[0]] if senders[0] < 2 else f"party {senders[0] + 1}"


class _PlainTree(TreeBuilder):
    def doctype(self, *_: str) -> None:
        raise ParseError("entities could make it grow")


def read_metadata(invite: SipMessage) -> Metadata:
    """Without metadata that can be read, the parties are those of the INVITE itself."""
    try:
        parser = XMLParser(target=_PlainTree())
        parser.feed((invite.body(METADATA) or b"").strip())
        root = parser.close()
    except (ParseError, LookupError, ValueError):  # The last two are for its encoding.
        return Metadata(invite.parties, {})
    participants = root.findall(".//{*}participant")
    places = {_id(each, "participant_id"): place for place, each in enumerate(participants)}
    labels = {_id(each, "stream_id"): _text(each, "label") for each in root.iterfind(".//{*}stream")}
    senders: dict[str, list[int]] = {}
    for sender in (*participants, *root.iterfind(".//{*}participantstreamassoc")):
        place = places.get(_id(sender, "participant_id"))
        for sent in sender.iterfind("{*}send"):
            label = labels.get("".join(sent.itertext()).strip())
            if label and place is not None and place not in senders.setdefault(label, []):
                senders[label].append(place)
    if not participants:
        return Metadata(invite.parties, senders)
    caller, called = participants[0], _user(participants[1]) if len(participants) > 1 else ""
    return Metadata(Parties(invite.header("call-id"), _user(caller), _text(caller, "name"), called), senders)


def _id(element: Element, name: str) -> str:
    return (element.get(name) or element.get("id") or "").strip()


def _text(element: Element, name: str) -> str:
    return element.findtext(f".//{{*}}{name}", "").strip()


def _user(participant: Element) -> str:
    named = participant.find("{*}nameID")
    address = _text(participant, "aor") if named is None else named.get("aor", "")
    has_scheme = address.lower().lstrip("<").startswith(("sip:", "sips:", "tel:"))
    return read_party(address).user if has_scheme else address.partition("@")[0]
