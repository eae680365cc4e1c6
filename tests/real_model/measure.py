"""Puts a set of requests to the example team on a real model, and prints how many it answers rightly."""

import argparse
import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent
# An off-topic request is answered rightly by saying that the shop cannot help with it.
DECLINES = (
    r"can(no|'|’)t|unable|not able|sorry|apolog|do(n't|n’t| not) (have|offer|know|provide|handle|book|sell)"
    r"|not (related|something|within)|outside"
)
# The variables that point each of the built-in providers at an address, and give it a key.
VARIABLES = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "openai-chat": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "openai-responses": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "ollama": ("OLLAMA_BASE_URL", "OLLAMA_API_KEY"),
}


@dataclass
class Case:
    half: str
    request: str
    must: list[str] = field(default_factory=list)
    must_not: list[str] = field(default_factory=list)
    off_topic: bool = False

    def is_answered_by(self, answer: str) -> bool:
        def holds(pattern: str) -> bool:
            return re.search(pattern, answer, re.IGNORECASE) is not None

        required = [DECLINES] if self.off_topic else self.must
        return all(map(holds, required)) and not any(map(holds, self.must_not))


@dataclass
class Result:
    is_right: bool
    answer: str
    calls: int
    input_tokens: int
    output_tokens: int


def run(case: Case, options: argparse.Namespace) -> Result:
    address, key = VARIABLES[options.provider]
    environment = {key: "none", **os.environ, address: options.address}
    model = f"{options.provider}/{options.model}"
    command = [options.binary, "--root", options.root, "--state", "memory", "--model", model, "--json"]
    command += ["run", "front-desk", case.request]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if not finished.stdout.strip():
        raise SystemExit(finished.stderr)
    outcome = json.loads(finished.stdout)
    if "usage" not in outcome:
        raise SystemExit(finished.stdout)
    answer = outcome["output"] or outcome["error"] or outcome["status"]
    usage = outcome["usage"]
    is_right = outcome["status"] == "completed" and case.is_answered_by(answer)
    return Result(is_right, answer, usage["steps"], usage["input_tokens"], usage["output_tokens"])


def main() -> None:
    parser = argparse.ArgumentParser(prog=".ci/real-model", description=__doc__)
    parser.add_argument("address", help="such as http://127.0.0.1:8080/v1")
    parser.add_argument("model", help="the server's name for the model")
    parser.add_argument("--provider", choices=VARIABLES, default="openai", help="the wire format")
    parser.add_argument("--half", choices=["tuning", "held-out"], help="only this half of the requests")
    parser.add_argument("--match", default="", help="only the requests that hold this text")
    parser.add_argument("--root", default=str(HERE.parent.parent / "workforce"), help="the team")
    parser.add_argument("--binary", required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()

    cases = [Case(**fields) for fields in json.loads((HERE / "requests.json").read_text(encoding="utf-8"))]
    cases = [case for case in cases if options.half in (None, case.half) and options.match in case.request]
    if not cases:
        raise SystemExit("no request matches")
    results = []
    for case in cases:
        result = run(case, options)
        results.append(result)
        print(f"{'right' if result.is_right else 'WRONG'}  {result.calls} calls  {case.request}")
        print(f"       {' '.join(result.answer.split())}", flush=True)

    count = len(results)
    print(f"\n{sum(result.is_right for result in results)} of {count} right")
    print(f"{sum(result.calls for result in results) / count:.1f} model calls a request")
    read = sum(result.input_tokens for result in results) / count
    written = sum(result.output_tokens for result in results) / count
    print(f"{read:.0f} tokens read and {written:.0f} written a request")


if __name__ == "__main__":
    main()
