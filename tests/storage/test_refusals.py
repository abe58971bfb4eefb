"""An S3 that answers, and refuses our keys."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from packgate.storage.bucket import Bucket


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response_only(403)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_PUT = do_GET


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server, monkeypatch.context() as patch:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("AWS_ACCESS_KEY_ID", "expired")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "expired")
        yield Bucket("s3://own/prefix", tmp_path / "cache", 0)
        server.shutdown()


def test_a_403_names_the_keys_and_does_not_say_try_again(api, registry, released, bucket):
    released("a")
    registry.store = bucket
    for reply in (api.get("/packs/a/files/config.json"), api.get("/packs/a/report")):
        assert (reply.status_code, "retry-after" in reply.headers) == (500, False)
        assert "refused access (403 Forbidden). Check AWS_ACCESS_KEY_ID" in reply.json()["detail"]
    for act in (bucket.listing, lambda: bucket.put(b"new")):
        with pytest.raises(OSError, match="refused access"):
            act()
