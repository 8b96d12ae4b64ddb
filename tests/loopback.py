"""A scripted model server on loopback, speaking OpenAI's and Anthropic's formats."""

import json
import math
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from moot.models.served.length import TEST_OPENING
from moot.models.served.model import PROBE


@dataclass
class Raw:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        content = (self.body.get("messages") or self.body["input"])[0]["content"]
        return (
            content
            if isinstance(content, str)
            else "".join(part.get("text", "") for part in content)
        )


def error(status, message, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def completion(text, positions=None, finish="stop", model="served", **extra):
    """`positions` is a list of (written token, {token: probability})."""
    logprobs = positions and {
        "content": [
            {
                "token": token,
                "logprob": -0.1,
                "bytes": None,
                "top_logprobs": [
                    {"token": t, "logprob": math.log(p) if p else -9999.0, "bytes": None}
                    for t, p in top.items()
                ],
            }
            for token, top in positions
        ]
    }
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": logprobs}
    head = {"id": "1", "object": "chat.completion", "created": 0, "model": model}
    return Raw({**head, "choices": [choice], **extra})


def response(text, positions=None, status="completed", **extra):
    """The same in the Responses format, after a reasoning item."""
    chat = completion(text, positions).body["choices"][0]["logprobs"] or {"content": []}
    for entry in chat["content"]:
        for listed in (entry, *entry["top_logprobs"]):
            listed["bytes"] = []
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": chat["content"]}
    said = {"type": "message", "id": "2", "role": "assistant", "status": status, "content": [part]}
    output = [{"type": "reasoning", "id": "1", "summary": []}, *[said] * bool(text)]
    head = {"id": "1", "object": "response", "created_at": 0, "model": "served", "status": status}
    tools = {"parallel_tool_calls": False, "tool_choice": "auto", "tools": []}
    return Raw({**head, **tools, "output": output, **extra})


def message(text, stop="end_turn", **counts):
    blocks = [
        {"type": "thinking", "thinking": "PROVIDER-THINKING", "signature": ""},
        {"type": "text", "text": text},
    ]
    head = {"id": "1", "type": "message", "role": "assistant", "model": "served"}
    usage = {"input_tokens": 1, "output_tokens": 1, **counts}
    return Raw({**head, "content": blocks, "stop_reason": stop, "usage": usage})


class Server(ThreadingHTTPServer):
    """Set `script` to a function from a `Request` to text or a `Raw` reply."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = lambda request: "Confidence: 80%\nAnswer: A"
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients that time out or are killed hang up mid-reply

    def asked(self, model=None):
        """Requests about the questions, without the start-up probes."""
        return [
            request
            for request in self.requests
            if request.prompt != PROBE
            and not request.prompt.startswith(TEST_OPENING)
            and "is a metal" not in request.prompt
            and model in (None, request.body["model"])
        ]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        reply = self.server.script(request)
        if isinstance(reply, str):
            reply = message(reply) if self.path.endswith("/messages") else completion(reply)
        payload = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"content-type": "application/json", "content-length": len(payload)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass
