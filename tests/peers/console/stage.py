"""A server that a test can kill, and a model whose replies it can hold half way."""

import json
import os
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = "operator-of-the-console"
CALLER_TOKEN = "a-caller-from-outside-the-team"
# A reply to "slow" stops after its first words until this is set.
finish = threading.Event()


class Model(BaseHTTPRequestHandler):
    """Takes a request `TOOL {...}` for a call to make, and says anything else back."""

    attempts = 0

    def log_message(self, *_):
        pass

    def send(self, delta, reason=None):
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        if reason:
            chunk["usage"] = {"prompt_tokens": 10, "completion_tokens": 2}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def do_POST(self):
        last = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]
        content = last["content"]
        said = content.split("\n")[0] if isinstance(content, str) else "parts: " + " ".join(it["type"] for it in content)
        tool, _, arguments = said.partition(" ")
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        try:
            if last["role"] == "user" and arguments.startswith("{"):
                call = {"index": 0, "id": "c1", "type": "function", "function": {"name": tool, "arguments": arguments}}
                self.send({"tool_calls": [call]}, "tool_calls")
            elif said == "slow":
                Model.attempts += 1
                self.send({"content": f"Attempt {Model.attempts}"})
                finish.wait()
                self.send({"content": " is whole."}, "stop")
            elif said == "fail":
                self.send({"refusal": "No."}, "content_filter")
            else:
                self.send({"content": f"Heard {said}"}, "stop")
            self.wfile.write(b"data: [DONE]\n\n")
        except OSError:
            pass


class Stage:
    def __init__(self, binary: str, root: Path):
        self.binary, self.root, self.address = binary, root, "127.0.0.1:0"
        model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
        threading.Thread(target=model.serve_forever, daemon=True).start()
        self.variables = os.environ | {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1",
            "OPENAI_API_KEY": "key-of-the-model",
            "WORKFORCE_MODEL": "openai/test",
            "WORKFORCE_TOKEN": TOKEN,
            "WORKFORCE_CALLER_TOKEN": CALLER_TOKEN,
        }

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def trust(self) -> None:
        subprocess.run([self.binary, "trust"], env=self.variables, check=True, capture_output=True)

    def start(self) -> None:
        command = [self.binary, "dev", "--json", "--listen", self.address]
        self.process = subprocess.Popen(command, env=self.variables, stdout=subprocess.PIPE)
        self.url = json.loads(self.process.stdout.readline())["url"]
        self.address = self.url.removeprefix("http://")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def post(self, route: str, body: dict) -> dict:
        headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
        request = urllib.request.Request(f"{self.url}/v1/{route}", json.dumps(body).encode(), headers)
        return json.load(urllib.request.urlopen(request))

    def run(self, task: str, **more) -> dict:
        return self.post("runs?wait=true", {"worker": "clerk", "task": task, **more})
