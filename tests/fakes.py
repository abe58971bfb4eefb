"""The rows that a worker would write, for tests that run none."""

from sqlmodel import select

from packgate.core.hashing import canonical, digest
from packgate.gate import gates
from packgate.storage.tables import Pack, Report

SUITE = b"prompt,reference,split\n1+1,2,train\n2+2,4,holdout"


def pack(store, id, model="default", weights=None):
    contents = {"config.json": b"{}", "model.safetensors": weights or f"weights of {id}".encode()}
    files = [{"path": path, "size": len(data), "sha256": store.put(data)} for path, data in contents.items()]
    facts = {"dtype": "float32", "decoding": {}, "versions": {}, "trained_on": store.put(b"[]"), "job": ""}
    return Pack(id=id, model=model, digest=digest(files), files=files, **facts)


def report(store, pack, verdict, gate_version, release, kind="gate"):
    found = {"digest": pack.digest, "production": None, "runtime": {}, "checks": [], "loops": {}}
    file = store.put(canonical(found | {"holdout": {}, "notes": [], "next": None}))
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
