"""A webhook receiver and a chat endpoint on loopback, and a way to wait for things."""

import json
import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


@contextmanager
def serving(respond):
    """`respond` takes a request's body and headers, and gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = respond(
                self.rfile.read(int(self.headers["content-length"])), dict(self.headers)
            )
            with suppress(ConnectionError):  # the client may have timed out
                self.send_response_only(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def receiver(*statuses, location=""):
    """Yields its URL and the list of (body, headers) that it gets. After `statuses` it answers 204."""
    received, answers = [], list(statuses)

    def respond(body, headers):
        received.append((body, headers))
        return answers.pop(0) if answers else 204, {"location": location}, b""

    with serving(respond) as url:
        yield f"{url}/hook", received


@contextmanager
def chat_endpoint(answer):
    """`answer` takes the last message's text, and gives a reply, a whole choice or an error status."""
    received = []

    def respond(body, headers):
        received.append((json.loads(body), headers))
        reply = answer(json.loads(body)["messages"][-1]["content"])
        if isinstance(reply, int):
            return reply, {"retry-after": "0"}, f"Refused {headers.get('Authorization')}".encode()
        choice = reply if isinstance(reply, dict) else {"message": {"content": reply}}
        return 200, {}, json.dumps({"choices": [choice]}).encode()

    with serving(respond) as url:
        yield f"{url}/v1", received


@contextmanager
def breaking_proxy(url, after):
    """Yields its URL and all that clients send. It cuts the first connection to carry `after` bytes back."""
    requests, broken = bytearray(), threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            carried = 0
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as server, suppress(OSError):
                while data := (source := select.select([self.request, server], [], [])[0][0]).recv(2**16):
                    if source is not server:
                        requests.extend(data)
                    elif (carried := carried + len(data)) > after and not broken.is_set():
                        return broken.set()
                    (self.request if source is server else server).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}", requests
        finally:
            proxy.shutdown()
