"""Ranges, and what is served of a stored file that has decayed."""

import hashlib
import os

import httpx
import pytest

from loopback import MIB, listening, release_weights
from packgate.client import ApiError, Client
from packgate.maintenance import verify
from packgate.storage.store import TABLE_SUFFIX, Damaged

SIZE = 3 * MIB + 5
ROUTES = ["/packs/a/files/model.safetensors", "/hub/packgate/default/resolve/main/model.safetensors"]

pytestmark = pytest.mark.usefixtures("gated")


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def decay(store, name, content):
    """As a disk does it, with no change to the file's time. `None` loses the file."""
    if hasattr(store, "_s3"):
        return store._s3.delete(name) if content is None else store._s3.put(name, content)
    path = store.root / name
    before = path.stat()
    path.unlink()
    if content is not None:
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("asked", "status", "content"),
    [("2-4", 206, b"igh"), ("8-", 206, b"of a"), ("-1", 206, b"a"), ("0-1,3-4", 200, b"weights of a")],
)
def test_a_file_is_served_in_ranges(api, gated, asked, status, content):
    path = f"/packs/{gated('a')}/files/model.safetensors"
    reply = api.get(path, headers={"Range": f"bytes={asked}"})
    assert (reply.status_code, reply.content) == (status, content)
    assert api.get(path, headers={"Range": f"bytes={asked}", "If-Range": '"other"'}).status_code == 200
    assert api.get(path, headers={"Range": "bytes=12-"}).status_code == 416


@pytest.mark.parametrize("size", [2 * MIB, SIZE])
def test_a_range_may_begin_and_end_anywhere_in_a_block(api, size):
    weights = release_weights(api, "a", size)
    for start, end in [(0, size), (MIB - 1, MIB + 1), (MIB, 2 * MIB), (7, size - 1), (size - 1, size)]:
        assert api.get(ROUTES[0], headers={"Range": f"bytes={start}-{end - 1}"}).content == weights[start:end]


def test_no_damaged_byte_is_sent_in_a_whole_file_or_a_range(api, registry):
    weights = release_weights(api, "a", SIZE)
    assert api.get(ROUTES[0]).content == weights
    decay(registry.store, sha256(weights), flipped(weights, 2 * MIB + 9))
    with listening(api) as url, httpx.Client(base_url=url, headers=api.headers, trust_env=False) as http:
        for route in ROUTES:
            received = bytearray()
            with pytest.raises(httpx.RemoteProtocolError), http.stream("GET", route) as reply:
                for chunk in reply.iter_bytes():
                    received += chunk
            assert received == weights[: 2 * MIB]
            refused = http.get(route, headers={"Range": f"bytes={2 * MIB + 9}-{2 * MIB + 9}"})
            assert (refused.status_code, "is damaged" in refused.text) == (500, True)
        token = api.headers["authorization"].split()[1]
        with Client(url, token) as client, pytest.raises(ApiError, match="is damaged"):
            list(client.file("a", "model.safetensors"))


@pytest.mark.parametrize(
    ("size", "damage"),
    [
        (100, lambda whole: flipped(whole, 50)),
        (100, lambda whole: b""),
        (SIZE, lambda whole: whole[: 2 * MIB]),
        (SIZE, lambda whole: whole + b"more"),
    ],
    ids=["small", "emptied", "cut at a block", "longer"],
)
def test_a_damaged_file_is_refused_until_it_is_pushed_again(api, registry, size, damage):
    weights = release_weights(api, "a", size)
    asked = {"sha256": [sha256(weights)]}
    assert api.post("/files/missing", json=asked).json() == {"missing": []}
    decay(registry.store, sha256(weights), damage(weights))
    assert api.post("/files/missing", json=asked).json() == {"missing": asked["sha256"]}
    assert [api.get(route).status_code for route in ROUTES] == [500, 500]
    assert api.head(ROUTES[1]).headers["content-length"] == str(size)

    api.put(f"/files/{sha256(weights)}", content=weights)
    assert (api.get(ROUTES[1]).content, verify.problems(registry)) == (weights, [])


def test_a_file_from_before_there_were_checksums_is_hashed_before_any_of_it_is_sent(api, registry):
    weights = release_weights(api, "a", SIZE)
    table = sha256(weights) + TABLE_SUFFIX
    decay(registry.store, table, None)
    assert api.get(ROUTES[0]).content == weights
    decay(registry.store, table, None)
    decay(registry.store, sha256(weights), flipped(weights, SIZE - 1))
    assert api.get(ROUTES[0], headers={"Range": "bytes=0-9"}).status_code == 500


def test_verify_mends_damaged_checksums_and_removing_a_file_removes_them(api, registry):
    weights = release_weights(api, "a", SIZE)
    table = sha256(weights) + TABLE_SUFFIX
    decay(registry.store, table, flipped(registry.store.table(sha256(weights)), 9))
    assert api.get(ROUTES[0]).status_code == 500
    assert (verify.problems(registry), api.get(ROUTES[0]).content) == ([], weights)
    registry.store.remove(sha256(weights))
    assert registry.store.note(table) is None


def test_a_suite_that_has_decayed_is_neither_served_nor_opened(api, registry):
    tasks = api.get("/suites/sums/tasks").content
    stored = registry.store.path(sha256(tasks))
    stored.unlink()
    stored.write_bytes(tasks.replace(b"4", b"5"))  # on a cluster, this is the cached copy
    decay(registry.store, sha256(tasks), stored.read_bytes())
    assert api.get("/suites/sums/tasks").status_code == 500
    with pytest.raises(Damaged):
        registry.store.path(sha256(tasks))
