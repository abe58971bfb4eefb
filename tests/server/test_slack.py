import json

from packgate.server import webhooks
from receiver import receiver


def test_slack_gets_readable_text_in_which_a_users_words_ping_nobody(api, registry, released):
    registry.settings.webhook_allow = ["127.0.0.1"]
    with receiver() as (url, received):
        hook = api.post("/webhooks", json={"url": url, "format": "slack"}).json()
        released("a", "b")
        api.post("/packs/production/rollback", json={"from": "b", "reason": "<!channel> *rude* & slow"})
        job = api.get("/jobs").json()["items"][0]["id"]
        api.post(f"/jobs/{job}/cancel")
        webhooks.deliver_due(registry, hook["id"])
    messages = [json.loads(body) for body, _ in received]
    assert [message["text"] for message in messages] == [
        "default: admin promoted a, as release 1.",
        "default: admin promoted b, as release 2.\nIt replaces a.",
        "default: admin rolled back to a, as release 3.\nIt replaces b.\n"
        "Reason: &lt;!channel&gt; *rude* &amp; slow",
        f"default: the recheck job {job} was cancelled.",
    ]
    assert not any(message["mrkdwn"] for message in messages)
