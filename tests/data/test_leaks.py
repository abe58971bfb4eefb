import pytest

from packgate.data import suites
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task

QUESTION = "Which team handles refunds?"
SUITE = Opened(
    "s",
    "text",
    (
        Task(id="held", prompt=QUESTION, reference="Billing", split="holdout"),
        Task(id="other", prompt="Who resets a forgotten password?", reference="IT", split="holdout"),
        Task(id="train", prompt="Where is my parcel now?", reference="Shipping", split="train"),
    ),
    Assets(),
)


def row(*turns):
    return Task(messages=[{"role": role, "content": content} for role, content in turns], reference="Billing")


@pytest.mark.parametrize(
    "leaking",
    [
        row(("system", "You route tickets."), ("user", QUESTION)),
        row(("user", "Hello."), ("assistant", "How can I help?"), ("user", QUESTION.upper())),
        row(("user", f"Answer in one word.\nQuestion: {QUESTION}")),
    ],
)
def test_a_holdout_question_is_kept_out_of_training_and_counts_as_seen_whatever_surrounds_it(leaking):
    assert suites.like_holdout([SUITE])(leaking)
    assert SUITE.seen(leaking.fingerprints) == {"held"}


def test_another_question_under_the_same_system_message_is_trained_on():
    harmless = row(("system", "You route tickets."), ("user", "Which team handles contracts?"))
    assert not suites.like_holdout([SUITE])(harmless)
    assert SUITE.seen(harmless.fingerprints) == set()


def test_the_fingerprint_that_a_pack_of_version_1_stored_still_matches():
    assert SUITE.seen({"269c0f6764f0c55c786000d4e6b05599"}) == {"held"}
