"""The rows that a worker would write, for tests that run none."""

from datetime import UTC, datetime

from sqlmodel import select

from packgate.checks.pairs import Answer, Pair
from packgate.core.hashing import canonical, digest
from packgate.gate import gates, holdout, verdicts
from packgate.schemas import responses
from packgate.storage.tables import Pack, Report

SUITE = b"prompt,reference,split\n1+1,2,train\n2+2,4,holdout"


def pack(store, id, model="default", weights=None):
    contents = {"config.json": b"{}", "model.safetensors": weights or f"weights of {id}".encode()}
    files = [{"path": path, "size": len(data), "sha256": store.put(data)} for path, data in contents.items()]
    facts = {"dtype": "float32", "decoding": {}, "versions": {}, "trained_on": store.put(b"[]"), "job": ""}
    return Pack(id=id, model=model, digest=digest(files), files=files, **facts)


def findings(**own):
    runtime = dict.fromkeys(
        ["device", "dtype", "stored_dtype", "torch", "transformers", "tokenizers", "peft"], ""
    )
    holdout = dict.fromkeys(["won", "lost", "tasks", "passed", "left_out", "candidates_tried"], 0)
    empty = {"digest": "", "production": None, "checks": [], "loops": {}, "notes": [], "next": None}
    return empty | {"runtime": runtime, "holdout": holdout} | own


def report(store, pack, verdict, gate_version, release, kind="gate", **found):
    file = store.put(canonical(findings(digest=pack.digest, **found)))
    when = {"gate_version": gate_version, "release": release}
    facts = {"verdict": verdict, "passed": verdict != "FAIL", "holdouts": [], "file": file}
    return Report(kind=kind, model=pack.model, pack=pack.id, **when, **facts)


def gated(registry, id, verdict="SHIP", kind="gate", model="default"):
    """A pack, with a report for the current gate and release."""
    with registry.write() as session:
        now = gates.get_model(session, model)
        session.add(
            own := session.exec(select(Pack).filter_by(id=id)).first() or pack(registry.store, id, model)
        )
        session.flush()
        if verdict:
            session.add(report(registry.store, own, verdict, now.gate_version, now.release, kind))
    return id


def answer(passes, output=None):
    output = output or ("right" if passes else "wrong")
    return Answer(output=output, passed=passes, reason=None if passes else "wrong answer", detail="")


def pairs(kept=0, lost=0, fixed=0, failing=0, tag=None):
    outcomes = (
        [(True, True)] * kept + [(True, False)] * lost + [(False, True)] * fixed + [(False, False)] * failing
    )
    return [
        Pair(f"{tag or 't'}{n}", [answer(was)], [answer(now)], [tag] if tag else [])
        for n, (was, now) in enumerate(outcomes)
    ]


def judged(rules, train=(), held_out=(), **found):
    """The whole report that a gate gives on these pairs."""
    by_split = {"train": train, "holdout": held_out}
    checks = [check.judge(by_split[check.reads[0]], first=False) for check in rules.checks]
    counts = holdout.summary(held_out, left_out=0, candidates_tried=1)
    verdict = verdicts.of_gate(checks, counts, first=False)
    row = {"id": "r", "kind": "gate", "model": "m", "pack": "p", "gate_version": 1, "release": 1}
    row |= {
        "verdict": verdict,
        "passed": verdicts.passes(verdict, rules.accept),
        "created_at": datetime.now(UTC),
    }
    return responses.Report(**row, **findings(checks=checks, holdout=counts, production="old", **found))
