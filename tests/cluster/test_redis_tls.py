import subprocess

import pytest
import redis

from packgate.core.settings import Settings
from packgate.jobs import broker
from parts import Process, free_port

pytestmark = pytest.mark.usefixtures("parts")


@pytest.fixture
def port(tmp_path):
    """Of a Redis whose certificate, in `cert.pem`, is signed by itself and is for 127.0.0.1 alone."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    make = f"openssl req -x509 {key} -out cert.pem -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    port = free_port()
    tls = f"--tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
    server = Process(f"redis-server --bind 127.0.0.1 --port 0 {tls}".split(), tmp_path)
    try:
        server.wait_until(lambda: "Ready to accept" in (tmp_path / "log").read_text())
        yield port
    finally:
        server.kill()


def reach(url):
    with broker.connect(Settings(broker_url=url)) as app, app.connection_for_write() as connection:
        return connection.connect() and connection.connected


def test_rediss_accepts_only_a_trusted_certificate_for_its_own_host(port, tmp_path, monkeypatch):
    trusting = f"?ssl_ca_certs={tmp_path / 'cert.pem'}"
    assert reach(f"rediss://127.0.0.1:{port}/0{trusting}")
    with pytest.raises(redis.ConnectionError, match="signed certificate"):
        reach(f"rediss://127.0.0.1:{port}/0")
    with pytest.raises(redis.ConnectionError, match="Hostname mismatch"):
        reach(f"rediss://localhost:{port}/0{trusting}")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert reach(f"rediss://127.0.0.1:{port}/0")
    with pytest.raises(redis.ConnectionError, match="Hostname mismatch"):
        reach(f"rediss://localhost:{port}/0")
