import json
import socket
from contextlib import nullcontext
from datetime import datetime, timedelta

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from packgate.server import webhooks
from packgate.server.dispatcher import Dispatcher
from packgate.storage.tables import now
from receiver import eventually, receiver


@pytest.fixture
def subscribe(api, registry):
    registry.settings.webhook_allow = ["127.0.0.0/8"]
    return lambda url, *events: api.post(
        "/webhooks", json={"url": url, "events": events or ["pack.promoted"]}
    ).json()


def deliveries(api, hook):
    return api.get(f"/webhooks/{hook['id']}/deliveries").json()["items"]


def test_an_event_made_while_nothing_sends_arrives_signed_after_a_failure(api, registry, released, subscribe):
    with receiver(500) as (url, received):
        hook = subscribe(url)
        released("a")
        with Dispatcher(registry).running():
            eventually(lambda: deliveries(api, hook)[0]["delivered_at"], 20)
    assert [Webhook(hook["secret"]).verify(*request)["data"]["pack"] for request in received] == ["a", "a"]
    assert received[0][1]["webhook-id"] == received[1][1]["webhook-id"]
    assert "secret" not in api.get("/webhooks").text


def test_a_webhook_gets_only_its_events(api, registry, released, subscribe):
    with receiver() as (url, received):
        hook = subscribe(url, "pack.rolled_back")
        released("a", "b")
        api.post("/packs/production/rollback", json={"from": "b"})
        webhooks.deliver_due(registry, hook["id"])
    assert [(json.loads(body)["type"], json.loads(body)["data"]["release"]) for body, _ in received] == [
        ("pack.rolled_back", 3)
    ]


def test_a_redirect_is_not_followed(api, registry, released, subscribe):
    with receiver() as (other, reached), receiver(307, location=other) as (url, _):
        hook = subscribe(url)
        released("a")
        webhooks.deliver_due(registry, hook["id"])
    assert (reached, deliveries(api, hook)[0]["error"]) == ([], "The receiver answered 307.")


def test_a_private_address_is_refused_at_creation_and_at_each_delivery(api, registry, released, subscribe):
    with receiver() as (url, received):
        hook = subscribe(url)
        registry.settings.webhook_allow = []
        assert "PACKGATE_WEBHOOK_ALLOW" in subscribe(url.replace("127.0.0.1", "localhost"))["detail"]
        released("a")
        webhooks.deliver_due(registry, hook["id"])
    assert (received, "private address" in deliveries(api, hook)[0]["error"]) == ([], True)


@pytest.mark.parametrize(
    "address",
    [
        "10.0.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ],
)
def test_private_addresses_are_known_in_every_spelling(address):
    assert not webhooks.is_allowed("host", address, ["192.168.0.0/16", "other"])
    assert webhooks.is_allowed("host", address, ["HOST"])


def test_a_dead_receiver_delays_no_other(api, registry, released, subscribe):
    with socket.create_server(("127.0.0.1", 0)) as silent, receiver() as (url, received):
        dead = subscribe(f"http://127.0.0.1:{silent.getsockname()[1]}")
        subscribe(url)
        released("a", "b", "c")
        with Dispatcher(registry).running():
            eventually(lambda: len(received) == 3)
            assert [one["attempts"] for one in deliveries(api, dead)] == [
                0,
                0,
                0,
            ]  # its first is still waiting
            silent.close()
    assert [json.loads(body)["data"]["release"] for body, _ in received] == [1, 2, 3]


def test_a_delivery_is_still_tried_after_four_days_with_growing_pauses(
    api, registry, released, subscribe, monkeypatch
):
    hook, clock, pauses = subscribe("http://127.0.0.1"), now(), []
    released("a")
    monkeypatch.setattr(webhooks, "_send", lambda *_: "down")
    monkeypatch.setattr(webhooks, "now", lambda: clock + timedelta(seconds=60 + sum(pauses)))
    while sum(pauses) < 4 * 24 * 3600:
        webhooks.deliver_due(registry, hook["id"])
        due = datetime.fromisoformat(deliveries(api, hook)[0]["due_at"])
        pauses.append((due - webhooks.now()).total_seconds())
    assert (pauses[:3], pauses[-1]) == ([1, 2, 4], 3600)


@pytest.mark.parametrize("overlap_hours", [0, 1])
def test_an_event_is_sent_again_and_the_old_secret_signs_only_during_the_overlap(
    api, registry, released, subscribe, overlap_hours
):
    with receiver() as (url, received):
        hook = subscribe(url)
        released("a")
        webhooks.deliver_due(registry, hook["id"])
        new = api.post(f"/webhooks/{hook['id']}/rotate", json={"overlap_hours": overlap_hours}).json()
        api.post(f"/webhooks/{hook['id']}/deliveries/{deliveries(api, hook)[0]['event']}/redeliver")
        webhooks.deliver_due(registry, hook["id"])
    assert Webhook(new["secret"]).verify(*received[1]) == Webhook(hook["secret"]).verify(*received[0])
    with nullcontext() if overlap_hours else pytest.raises(WebhookVerificationError):
        Webhook(hook["secret"]).verify(*received[1])
