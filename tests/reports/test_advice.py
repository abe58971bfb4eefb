import pytest

import fakes
from packgate.reports import advice
from packgate.schemas.checks import GateConfig
from packgate.schemas.recipes import Recipe
from packgate.schemas.requests import SurgeryRequest
from packgate.storage.tables import Job, Pack

RULES = GateConfig(checks=[{"type": "anchors", "suite": "s"}, {"type": "regressions", "suite": "s"}])


@pytest.mark.parametrize(
    ("train", "changed"),
    [
        (fakes.pairs(kept=1), {"learning_rate": 0.001}),
        (fakes.pairs(lost=1), {"anchors_per_step": 2 * Recipe().anchors_per_step}),
    ],
    ids=["regressions", "anchors"],
)
def test_the_next_surgery_keeps_a_field_that_was_set_to_its_default(train, changed):
    asked = {"layers": Recipe().layers}
    job = Job(kind="surgery", request=SurgeryRequest(recipe=asked).stored())
    pack = Pack(model="default", parent="old", recipe=Recipe(**asked, learning_rate=0.002).model_dump())
    findings = fakes.judged(RULES, train, fakes.pairs(lost=10)).checks
    body = advice.next_request(pack, job, None, findings)["body"]
    assert SurgeryRequest(**body).stored()["recipe"].items() >= (asked | changed).items()
