"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return 200, {}, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def asked(chat):
    """Return the number and text of each line after the mark."""
    lines = chat.partition("--- label from here ---\n")[2]
    return [(int(n), text) for n, text in re.findall(r'^(\d+) .*?: "(.*)"', lines, re.MULTILINE)]


def answering(choose):
    """Return a `Server.reply` that gives message `n` the parent `choose(n)`."""

    def reply(chat):
        parents = ((n, choose(n)) for n, _ in asked(chat))
        return completion(" ".join(f"{n}:{'-' if p is None or p < 0 else p}" for n, p in parents))

    return reply


class Server(ThreadingHTTPServer):
    """`reply` maps a stretch, and `greet` a test request's body, to a status, headers and body.

    `count` maps the length of a request's text to the `prompt_tokens` that it reports. With
    `trickle`, a stretch's answer is a space now and then, for ever.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply, self.greet = answering(lambda n: n - 1), lambda _: completion("Yes")
        self.chats, self.requests, self.closing = [], [], threading.Event()
        self.count, self.trickle, self.paths = lambda length: length // 3, False, set()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, request))
        self.server.paths.add(self.path)
        if asked(chat := request["messages"][-1]["content"]):
            self.server.chats.append(chat)
            if self.server.trickle:
                return self.trickle()
            status, headers, body = self.server.reply(chat)
        else:
            status, headers, body = self.server.greet(request)
        if isinstance(body, dict):
            length = sum(len(message["content"]) for message in request["messages"])
            body = {"usage": {"prompt_tokens": self.server.count(length)}, **body}
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
        return None

    def trickle(self):
        with suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            while not self.server.closing.wait(0.05):
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
