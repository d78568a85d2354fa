"""A recording session's offer, in the form of RFC 7866. Its first stream is the callee's."""

from tests.rig.sipp import sdp

RECORDING_HEADERS = "Require: siprec"
METADATA = """<?xml version="1.0" encoding="UTF-8"?>
<recording xmlns="urn:ietf:params:xml:ns:recording:1"><datamode>complete</datamode><session session_id="cw=="/>
<participant participant_id="cDE="><nameID aor="sip:+15550123@phones;user=phone"><name xml:lang="en">Ann</name></nameID>
</participant>
<participant participant_id="cDI="><nameID aor="sip:200@office"/></participant>
<stream stream_id="czE=" session_id="cw=="><label>a</label></stream>
<stream stream_id="czI=" session_id="cw=="><label>b</label></stream>
<participantstreamassoc participant_id="cDE="><send>czE=</send><recv>czI=</recv></participantstreamassoc>
<participantstreamassoc participant_id="cDI="><send>czI=</send><recv>czE=</recv></participantstreamassoc>
</recording>"""


def recording_offer():
    streams = sdp(more="a=label:b\na=sendonly\nm=audio 9 RTP/AVP 8\na=label:a\na=sendonly")
    metadata = f"Content-Type: application/rs-metadata+xml\nContent-Disposition: recording-session\n\n{METADATA}"
    return f"--part\nContent-Type: application/sdp\n\n{streams}\n\n--part\n{metadata}\n--part--"
