"""docs/guide-support-line.md on a real Asterisk, with the guide's own config, dialplan step and words."""

import re
from pathlib import Path

from tests.rig.asterisk import DIAL, Exchange, Script
from tests.rig.daemon import Daemon
from tests.rig.receivers import WebServer
from tests.rig.speech import silence, synthetic

GUIDE = (Path(__file__).parents[2] / "docs/guide-support-line.md").read_text()
CONFIG = re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1]
LISTEN = re.search(r"exten => 500,1,(.*)", GUIDE)[1]
LEAVING = re.search(r'let the caller say "(.*?)"', GUIDE)[1]


def alerts_by_call(exchange, hook):
    """In the guide's call, and in one whose agent gives the notice and then says what the customer said."""
    leaving, notice, quiet = map(
        exchange.say, (synthetic(LEAVING), synthetic("this call may be recorded"), silence(33))
    )
    calls = exchange.call(
        Script([LISTEN, DIAL], [leaving, quiet], ["Answer(,i)", quiet], "2025550100"),
        Script([LISTEN, DIAL], [quiet], ["Answer(,i)", notice, leaving, quiet]),
    )
    hook.wait_for(1)
    exchange.wait_until_idle()
    return [[each.json for each in hook.taken if each.json.get("call") == call.id] for call in calls]


def test_the_webhook_is_told_of_a_leaving_customer_and_a_missed_notice(tmp_path):
    with Exchange(tmp_path / "sip") as exchange, WebServer() as hook:
        config = 'state_dir = "state"\n' + CONFIG.replace("https://example.com/hook", hook.url)
        with Daemon(tmp_path, config) as daemon:
            daemon.ready()
            wrong, right = alerts_by_call(exchange, hook)
        records = exchange.pbx.records
    assert [(alert["list"], alert["caller"]) for alert in wrong] == [
        ("cancellation", "2025550100"),
        ("notice", "2025550100"),
    ]
    assert all(any(alert["pbx_id"] in record for record in records) for alert in wrong)
    assert right == []
