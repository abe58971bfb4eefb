"""Packs, reports and releases written straight to a database, as many as a benchmark needs."""

from sqlalchemy import insert

from packgate.core.hashing import canonical, digest
from packgate.gate import gates
from packgate.storage.registry import Registry
from packgate.storage.tables import Gate, Job, Model, Pack, Release, Report, now

NAMES = (
    "config.json generation_config.json model.safetensors packgate.json tokenizer.json tokenizer_config.json"
)
FINDINGS = {
    "digest": "",
    "production": None,
    "runtime": dict.fromkeys(
        ["device", "dtype", "stored_dtype", "torch", "transformers", "tokenizers", "peft"], ""
    ),
    "checks": [],
    "loops": {},
    "holdout": dict.fromkeys(["won", "lost", "tasks", "passed", "left_out", "candidates_tried"], 0),
    "notes": [],
    "next": None,
}
RULES = {"checks": [{"type": "anchors", "suite": "suite"}]}


def release(registry: Registry, first: int, last: int) -> None:
    """Release number n is the pack `p{n}`."""
    findings, sha256 = registry.store.put(canonical(FINDINGS)), registry.store.put(b"{}")
    files = [{"path": name, "size": 2, "sha256": sha256} for name in NAMES.split()]
    tables = {
        Pack: lambda n: (
            {"id": f"p{n}", "digest": digest(n), "files": files, "dtype": "bfloat16", "decoding": {}}
            | {"adapter": [], "recipe": None, "versions": {}, "trained_on": sha256, "job": f"j{n}"}
        ),
        Report: lambda n: (
            {"id": f"r{n}", "kind": "gate", "pack": f"p{n}", "gate_version": 1, "release": n - 1}
            | {"verdict": "SHIP", "passed": True, "holdouts": [], "file": findings}
        ),
        Release: lambda n: (
            {"number": n, "pack": f"p{n}", "previous": f"p{n - 1}" if n > 1 else None}
            | {"report": f"r{n}", "kind": "promote", "actor": "bench"}
        ),
        Job: lambda n: (
            {"id": f"j{n}", "kind": "import", "request": {}, "actor": "bench", "status": "succeeded"}
            | {"finished_at": now()}
        ),
    }
    with registry.write() as session:
        if first == 1:
            session.add(Model(name="default", gate_version=1))
            session.flush()
            session.add(
                Gate(
                    model="default",
                    version=1,
                    rules=RULES,
                    suites={},
                    loops={},
                    is_default=False,
                    actor="bench",
                )
            )
        gates.get_model(session, "default").release = last
        for table, row in tables.items():
            session.execute(
                insert(table),
                [row(n) | {"model": "default", "created_at": now()} for n in range(first, last + 1)],
            )
