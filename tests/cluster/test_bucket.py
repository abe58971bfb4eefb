import os

import pytest

from packgate.storage.bucket import Bucket
from packgate.storage.store import Damaged


@pytest.fixture
def bucket(fresh, tmp_path):
    url = fresh()["store_url"]
    return lambda name, cache_bytes=10**9: Bucket(url, tmp_path / name, cache_bytes)


def test_a_file_is_fetched_once_and_a_damaged_copy_again(bucket):
    sha256, other = bucket("a").put(b"weights"), bucket("b")
    first = other.checked_path(sha256).stat().st_ino
    assert other.checked_path(sha256).stat().st_ino == first
    other.path(sha256).unlink()
    (other.root / sha256).write_bytes(b"rotten")
    assert other.checked_path(sha256).read_bytes() == b"weights"


def test_a_damaged_object_never_enters_the_cache(bucket):
    sha256, other = bucket("a").put(b"weights"), bucket("b")
    other._s3.put(sha256, b"rotten")
    with pytest.raises(Damaged):
        other.path(sha256)
    assert list(other.root.iterdir()) == []


def test_the_cache_drops_what_was_used_longest_ago_and_the_bucket_keeps_it(bucket):
    store = bucket("a", cache_bytes=10)
    old, used = store.put(b"12345678"), store.put(b"abcdefgh")
    for sha256 in (old, used):
        os.utime(store.root / sha256, (0, 0))
    store.path(used)
    new = store.put(b"x")
    assert {path.name for path in store.root.iterdir()} == {used, new}
    assert store.path(old).read_bytes() == b"12345678"
