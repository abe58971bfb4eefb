"""An event as a message for Slack's incoming webhooks."""

import html
from typing import Any

from packgate.schemas.events import Event

QUOTED_CHARACTERS = 1000


def message(event: Event) -> dict[str, Any]:
    """With Markdown off and Slack's three control characters escaped, users' text can ping nobody."""
    text = html.escape("\n".join(line[:QUOTED_CHARACTERS] for line in _lines(event) if line), quote=False)
    return {"text": text, "mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}


def _lines(event: Event) -> list[str | None]:
    if event["type"] == "pack.promoted" or event["type"] == "pack.rolled_back":
        moved = event["data"]
        did = "promoted" if event["type"] == "pack.promoted" else "rolled back to"
        return [
            f"{moved['model']}: {moved['actor']} {did} {moved['pack']}, as release {moved['release']}.",
            moved["previous"] and f"It replaces {moved['previous']}.",
            moved["reason"] and f"Reason: {moved['reason']}",
        ]
    if event["type"] == "pack.rejected":
        rejected = event["data"]
        return [
            f"{rejected['model']}: the gate rejected {rejected['pack']}, with {rejected['verdict']}.",
            f"To see why: packgate report {rejected['pack']}",
        ]
    if event["type"] == "pack.unaudited":
        audit = event["data"]
        return [
            f"{audit['model']}: the audit of {audit['pack']}, release {audit['release']}, ended in an error.",
            audit["error"],
        ]
    if event["type"] == "variant.promoted" or event["type"] == "variant.rejected":
        variant = event["data"]
        did = "is served now" if event["type"] == "variant.promoted" else "was rejected"
        return [
            f"{variant['model']}: the variant {variant['name']} of {variant['pack']} {did}.",
            f"Its verdict is {variant['verdict']}: packgate report {variant['variant']}",
        ]
    job, ended = event["data"], event["type"].removeprefix("job.")
    ended = "was cancelled" if ended == "cancelled" else ended
    return [
        f"{job['model']}: the {job['kind']} job {job['job']} {ended}.",
        job["verdict"] and f"The verdict on {job['pack']} is {job['verdict']}.",
        "It is production now." if job["promoted"] else job["note"],
        job["error"],
    ]
