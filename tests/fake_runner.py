"""A server of the OpenAI protocol that misbehaves on request: `fake_runner.py HOW MODEL HOST PORT [ARGS]`.

It answers a request with the request itself. It also leaves an orphan in another session, as a careless
engine might.
"""

import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

how, model, host, port, *arguments = sys.argv[1:]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        cards = [{"id": "/models/another" if how == "lists others" else model}]
        for name, _, path in (argument.partition("=") for argument in arguments):
            if path and how != "drops the adapter":
                cards.append({"id": name, "root": path})
        self.reply({"data": cards})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if how == "crashes":
            print("CUDA error", flush=True)
            os._exit(1)
        if how == "hangs":
            time.sleep(600)
        if how == "trickles":
            self.send_response(200)
            self.end_headers()
            while self.wfile.write(b" "):
                time.sleep(0.05)
        said = json.dumps(body | {"path": self.path, "arguments": arguments, "env": sorted(os.environ)})
        choice = {"message": {"content": said}, "finish_reason": "abort" if how == "aborts" else "stop"}
        name = "another" if how == "answers as another" else body["model"]
        self.reply({"model": name, "choices": [choice]}, {"fails": 500, "refuses": 400}.get(how, 200))

    def reply(self, body, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


if os.fork() == 0:
    os.setsid()
    if how == "is stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if os.fork() == 0:
        time.sleep(600)
    os._exit(0)
if how == "cannot load":
    sys.exit("error loading model")
if how == "never listens":
    time.sleep(600)
ThreadingHTTPServer((host, int(port)), Handler).serve_forever()
