"""The rows that a worker would write for a variant."""

import fakes
from packgate.core.hashing import digest


def variant(api, of, name="q4", verdict="SHIP", *, id=None, paths=("model.gguf",), promote=True):
    """Each file holds the variant's id. A passing one of production is served, unless `promote` is off."""
    registry, id = api.app.state.registry, id or f"{of}-{name}"
    row = fakes.pack(registry.store, id)
    sha256 = registry.store.put(id.encode())
    row.files = [{"path": path, "size": len(id), "sha256": sha256} for path in paths]
    row.digest, row.variant, row.parent = digest(row.files), name, of
    with registry.write() as session:
        session.add(row)
    fakes.gated(registry, id, verdict)
    if promote and verdict != "FAIL" and api.get("/packs/production").json().get("id") == of:
        assert api.post(f"/packs/{id}/promote").is_success
    return id
