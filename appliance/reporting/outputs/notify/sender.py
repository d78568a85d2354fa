"""The process that runs Apprise: a line of JSON in for each notification, and one out.

Apprise only says that a notification failed. To tell an outage from a refusal, this watches what the HTTP and SMTP
libraries under it return and raise.
"""

from __future__ import annotations

import json
import logging
import smtplib
import sys
from collections.abc import Callable
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from requests import Response
from requests.adapters import HTTPAdapter

from appliance.reporting.network import explain
from appliance.reporting.outputs.notify import NotifySettings
from appliance.reporting.request_output import Blame, RefusalError, http_refusal
from appliance.reporting.wording import Notification

TABLE = NotifySettings.table
LOGIN_CODES = (530, 534, 535)

outcomes: list[RefusalError | None] = []  # of the present notification's requests; None is a success


def send(url: str, notification: Notification | None) -> RefusalError | None:
    # Without images, no reader's app fetches Apprise's logo from a third party.
    asset = AppriseAsset(app_id="tipring", app_desc="tipring", app_url="", image_url_mask="", image_url_logo="")
    asset.http_redirects = False  # a redirected POST becomes a GET, which succeeds and notifies nobody
    services = Apprise(asset=asset)
    if not services.add([url]):
        return RefusalError(f"Apprise does not understand {TABLE}.url; see docs/notifications.md", Blame.RECEIVER)
    if not all(service.verify_certificate for service in services):
        return RefusalError(f"{TABLE}.url cannot turn off the check of certificates", Blame.RECEIVER)
    outcomes.clear()
    if notification is None:
        return None
    title, body, kind = notification
    if services.notify(body, title, NotifyType(kind), NotifyFormat.TEXT.value):
        return None
    failures = [outcome for outcome in outcomes if outcome]
    if not failures:
        return RefusalError(f"the service did not take it; check {TABLE}.url", Blame.UNCLEAR)
    several = sum(map(len, services)) > 1
    if several and None in outcomes and all(failure.blame is Blame.EITHER for failure in failures):
        # Each new try would reach the others once more.
        return RefusalError(f"only some of its recipients have it, as {failures[-1]}", Blame.EVENT)
    return failures[-1]


def watch(owner: type, name: str, judge: Callable[[Any], None] = lambda _: None) -> None:
    method = getattr(owner, name)

    def watched(*arguments: Any, **options: Any) -> Any:
        try:
            result = method(*arguments, **options)
        except OSError as error:  # as are the errors of both libraries
            outcomes.append(_failure(error))
            raise
        judge(result)
        return result

    setattr(owner, name, watched)


def _judge_answer(answer: Response) -> None:
    taken = answer.status_code // 100 == 2
    outcomes.append(None if taken else http_refusal(answer.status_code, answer.headers.get("Retry-After"), TABLE))


def _judge_mail(refused: dict[str, tuple[int, bytes]]) -> None:
    outcomes.extend([None, *(_mail_refusal(code) for code, _ in refused.values())])


def _failure(error: BaseException) -> RefusalError:
    match error:
        case smtplib.SMTPRecipientsRefused():
            return _mail_refusal(min(code for code, _ in error.recipients.values()))
        case smtplib.SMTPResponseException():
            return _mail_refusal(error.smtp_code)
        case smtplib.SMTPNotSupportedError():
            return RefusalError(f"the mail server lacks the TLS or the login that {TABLE}.url asks for", Blame.RECEIVER)
    while cause := error.__cause__ or error.__context__:
        error = cause
    return RefusalError(explain(error, TABLE), Blame.RECEIVER)


def _mail_refusal(code: int) -> RefusalError:
    if code in LOGIN_CODES:
        return RefusalError(f"the login was refused; check the name and password in {TABLE}.url", Blame.RECEIVER)
    if code >= 500:
        return RefusalError(f"the mail server answers {code}; check the addresses in {TABLE}.url", Blame.EITHER)
    return RefusalError(f"the mail server answers {code}", Blame.RECEIVER)


def main() -> None:
    logging.disable()
    answers, sys.stdout = sys.stdout, sys.stderr
    watch(HTTPAdapter, "send", _judge_answer)
    watch(smtplib.SMTP, "sendmail", _judge_mail)
    for step in ("connect", "starttls", "login"):
        watch(smtplib.SMTP, step)
    for line in sys.stdin:
        refusal = send(*json.loads(line))
        print(json.dumps(refusal and [str(refusal), refusal.blame.name, refusal.asked_delay]), file=answers, flush=True)


if __name__ == "__main__":
    main()
