"""A local OpenAI-compatible server, which replays answers and injects faults."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    return 200, {"choices": [choice], "usage": {"total_tokens": 10}}


def failure(status, message="no", **headers):
    return status, {"error": {"message": message}}, headers


class Replay(ThreadingHTTPServer):
    """``answer`` gives a document's label. ``faults`` has, by the number of a request, what to
    reply instead, or a function of its body that gives that. The status 0 drops the connection."""

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.faults, self.always = answer, {}, None
        self.bodies, self.headers, self.lock = [], [], threading.Lock()

    @property
    def asked(self):
        """The document of each request."""
        return [json.loads(body["messages"][1]["content"]) for body in self.bodies]

    def reply(self, number, body):
        fault = self.faults.get(number, self.always)
        if found := fault(body) if callable(fault) else fault:
            return found
        label = self.answer(json.loads(body["messages"][1]["content"]))
        return completion(json.dumps({"classes" if isinstance(label, list) else "class": label}))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            number = len(server.bodies)
            server.bodies.append(body)
            server.headers.append({name.lower(): value for name, value in self.headers.items()})
        is_known = self.path == "/v1/chat/completions"
        status, content, *headers = server.reply(number, body) if is_known else failure(404)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        if status:
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers[0] if headers else {}).items():
                    self.send_header(name.replace("_", "-"), value)
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def replaying(answer):
    with Replay(answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
