"""The daily report and the alerts, through a real SMTP server."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from daybook.errors import DaybookError
from daybook.report import alerts, daily
from tests.harness import ago, october, sales
from tests.servers import free_port

HEADER = "sold_at,order_id,product_name,amount"
SCRIPT = "<img src=x onerror=alert(1)>"


@pytest.fixture
def shop(new_shop, smtp):
    return new_shop("[notify]", f'url = "{smtp.url}"', 'ready_by = "07:00"')


def report(shop):
    written = daily.write_report(shop.workspace)
    daily.send_report(shop.workspace, written)
    return written


def text_of(mail):
    return " ".join(mail.get_body(["html"]).get_content().split())


def test_the_report_compares_names_what_moved_and_is_sent_once(shop, smtp):
    shop.drop("a.csv", sales("2026-10-01,1,Tea,100", "2026-10-07,1,Tea,1", header=HEADER))
    shop.cli("backfill")
    report(shop)
    shop.drop("late.csv", sales("2026-10-01,2,Tea,100", header=HEADER))
    shop.cli("backfill")
    report(shop)
    assert smtp.subjects() == ["Sales for Wednesday, 2026-10-07"]

    half = sales(f"2026-10-08,1,{SCRIPT},250", header=HEADER)
    shop.drop("b.csv", half, saved="2026-10-08T12:00Z")
    shop.cli("run", october(8))
    report(shop)
    report(shop)
    assert smtp.subjects()[1:] == ["Sales for Thursday, 2026-10-08 (partial)"]
    text = text_of(smtp.mails[1])
    assert "This day is partial:" in text
    assert "+25.0%" in text
    assert "2026-10-01" in text.partition("whose net sales moved")[2]
    assert "+100.0%" in text.partition("whose net sales moved")[2]
    assert SCRIPT not in text
    assert "&lt;img src=x" in text
    [attachment] = smtp.mails[1].iter_attachments()
    assert (
        attachment.get_payload(decode=True)
        == (shop.root / "data/reports/2026-10-08.csv").read_bytes()
    )
    assert b"\n2026-10-08,,1,0,1,1,250," in attachment.get_payload(decode=True)

    shop.drop("b.csv", half)
    shop.cli("run", october(8))
    report(shop)
    assert smtp.subjects()[2:] == ["Sales for Thursday, 2026-10-08"]


def test_a_retry_sends_only_to_the_address_that_failed(new_shop, smtp):
    down = f"mailto://user:s3cr3t@127.0.0.1:{free_port()}?from=a@example.com&to=b@example.com&mode=insecure"
    shop = new_shop("[notify]", f'url = ["{smtp.url}", "${{SECOND}}"]')
    alert = alerts.Alert("key", "title", "detail")
    shop.write(".env", f"SECOND={down}")
    with pytest.raises(DaybookError, match=r"notify\.url number 2") as failure:
        alert.send(shop.workspace)
    assert "s3cr3t" not in str(failure.value)
    shop.write(".env", f"SECOND={smtp.url.replace('shop@', 'second@')}")
    alert.send(shop.workspace)
    assert [mail["To"] for mail in smtp.mails] == ["shop@example.com", "second@example.com"]


def test_alerts_for_a_slow_run_a_deadline_and_a_day_that_stays_incomplete(shop, smtp):
    def at(day, hour, minute=0):
        clock.move_to(datetime(2026, 10, day, hour, minute, tzinfo=UTC))

    def new_alerts():
        seen = len(smtp.mails)
        alerts.send_due_alerts(shop.workspace)
        return [subject.partition(": ")[2] for subject in smtp.subjects()[seen:]]

    shop.drop("a.csv", sales("2026-10-01,1,1", "2026-10-03,1,1"), saved="2026-10-04T00:00Z")
    shop.cli("backfill")
    with time_machine.travel(datetime(2026, 10, 2, tzinfo=UTC), tick=False) as clock:
        for day, minutes in ((1, 10), (2, 30), (3, 20)):
            at(day + 1, 0)
            with alerts.timed(shop.workspace, october(day), "build"):
                clock.shift(timedelta(minutes=minutes))
        at(4, 8)
        assert new_alerts() == []

        at(5, 6, 24)
        assert new_alerts() == []
        at(5, 6, 25)  # 20 minutes for the run, and 15 to spare
        assert new_alerts() == ["2026-10-04 may not be ready by 07:00"]
        with alerts.timed(shop.workspace, october(4), "build"):
            at(5, 7, 0)
            assert new_alerts() == ["2026-10-04 was not ready by 07:00"]
            at(5, 7, 1)
            assert new_alerts() == ["the run for 2026-10-04 is slow"]
        assert new_alerts() == ["2026-10-04 is still incomplete"]
        assert new_alerts() == []


def test_a_yesterday_built_by_hand_is_reported_with_all_that_moved_since_the_last_mail(shop, smtp):
    shop.drop("a.csv", sales(f"{ago(3)},1,100"))
    shop.cli("run", ago(3))
    report(shop)
    shop.drop(
        "b.csv",
        sales(f"{ago(3)},2,900", f"{ago(2)},1,1", f"{ago(1)},1,1"),
        saved=f"{ago(0)}T00:00Z",
    )
    shop.cli("run", ago(2))
    daily.write_report(shop.workspace)
    daily.send_if_overdue(shop.workspace)
    assert len(smtp.mails) == 1
    shop.cli("run")
    daily.send_if_overdue(shop.workspace)
    daily.send_if_overdue(shop.workspace)
    [_, mail] = smtp.mails
    assert "+900.0%" in text_of(mail)


def test_a_try_that_fails_raises_no_alert_and_a_dead_address_hides_none(new_shop, smtp):
    down = f"mailto://127.0.0.1:{free_port()}?from=a@example.com&to=b@example.com"
    shop = new_shop("[notify]", f'url = ["{down}", "{smtp.url}"]', 'ready_by = "00:01"')
    with time_machine.travel(datetime(2026, 10, 2, 9, tzinfo=UTC)):
        with (
            pytest.raises(OSError, match="full"),
            alerts.timed(shop.workspace, october(1), "build"),
        ):
            raise OSError("full")
        assert len(alerts.due_alerts(shop.workspace)) == 1
        with alerts.timed(shop.workspace, october(1), "build"):
            pass
        with pytest.raises(DaybookError):
            alerts.send_due_alerts(shop.workspace)
    assert len(smtp.mails) == 2
