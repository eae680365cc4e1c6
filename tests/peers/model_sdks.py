"""Judges exchanges with a mock provider, given as JSON on stdin, by that provider's official SDK.

Each request must fit the SDK's types, with no unknown field. Each reply is served on loopback to the SDK's own client,
which must read from it the same text and calls as Workforce did.
"""

import json
import sys
import threading
import types
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import anthropic
import ollama
import openai
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google import genai
from google.genai import types as gemini
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

HELLO = [{"role": "user", "content": "Hello"}]
# Ollama's server has these (`ChatRequest` in its api/types.go), and its Python client does not.
OLLAMA_SERVER_FIELDS = {"truncate", "shift"}


class MismatchError(Exception):
    pass


@cache
def fields_of(kind):
    return get_type_hints(kind, include_extras=True)


def check(value, kind, place="request"):
    """Checks `value` against a TypedDict of an SDK. Pydantic would pass over unknown keys, and iterables' items."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (object, Any):
        return
    if origin in (Required, NotRequired, Annotated):
        check(value, arguments[0], place)
    elif origin in (Union, types.UnionType):
        faults = []
        for option in arguments:
            try:
                return check(value, option, place)
            except MismatchError as fault:
                faults.append(str(fault))
        raise MismatchError(max(faults, key=lambda fault: len(fault.split(" ")[0])))
    elif is_typeddict(kind) and isinstance(value, dict):
        fields = fields_of(kind)
        required = {name for name, field in fields.items() if get_origin(field) is Required}
        if wrong := (value.keys() - fields.keys()) | (required - value.keys()):
            raise MismatchError(f"{place} lacks or must not have {sorted(wrong)}")
        for name, field in value.items():
            check(field, fields[name], f"{place}.{name}")
    elif origin in (dict, Mapping) and isinstance(value, dict):
        for name, field in value.items():
            check(field, arguments[1], f"{place}.{name}")
    elif origin in (list, Iterable) and isinstance(value, list):
        for position, item in enumerate(value):
            check(item, arguments[0], f"{place}[{position}]")
    elif not (value in arguments if origin is Literal else type(value) is kind):
        raise MismatchError(f"{place} is {value!r:.80}")


def check_kept(sent, kept, place="request"):
    """Checks that a lenient model kept every field that was sent."""
    if isinstance(sent, dict):
        for name in sent.keys() - {"parameters"}:
            if name not in kept:
                raise MismatchError(f"{place} must not have {name}")
            check_kept(sent[name], kept[name], f"{place}.{name}")
    elif isinstance(sent, list):
        for position, item in enumerate(sent):
            check_kept(item, kept[position], f"{place}[{position}]")


@cache
def client(maker, address):
    return maker(base_url=address, api_key="x", _strict_response_validation=True)


def responses(request, address):
    check(request, ResponseCreateParamsStreaming)
    with client(openai.OpenAI, address).responses.stream(model="m", input="Hello") as stream:
        response = list(stream)[-1].response
    calls = [[item.name, json.loads(item.arguments)] for item in response.output if item.type == "function_call"]
    return response.output_text, calls


def chat(request, address):
    check(request, CompletionCreateParamsStreaming)
    state = ChatCompletionStreamState()
    for chunk in client(openai.OpenAI, address).chat.completions.create(model="m", messages=HELLO, stream=True):
        state.handle_chunk(chunk)
    message = state.current_completion_snapshot.choices[0].message
    calls = [[call.function.name, json.loads(call.function.arguments)] for call in message.tool_calls or []]
    return message.content or "", calls


def messages(request, address):
    check(request, MessageCreateParamsStreaming)
    with client(anthropic.Anthropic, address).messages.stream(model="m", max_tokens=9, messages=HELLO) as stream:
        blocks = stream.get_final_message().content
    text = "".join(block.text for block in blocks if block.type == "text")
    return text, [[block.name, block.input] for block in blocks if block.type == "tool_use"]


def generate_content(request, address):
    # The SDK has a type for each part of the body, and none for the whole. Each refuses unknown fields.
    kinds = {
        "systemInstruction": gemini.Content,
        "contents": gemini.Content,
        "tools": gemini.Tool,
        "generationConfig": gemini.GenerationConfig,
    }
    for name, value in request.items():
        for item in value if isinstance(value, list) else [value]:
            kinds[name].model_validate_json(json.dumps(item))
    with genai.Client(api_key="x", http_options={"base_url": address}) as sdk:
        chunks = list(sdk.models.generate_content_stream(model="m", contents="Hello"))
    parts = [part for chunk in chunks for part in chunk.parts or []]
    calls = [[part.function_call.name, part.function_call.args] for part in parts if part.function_call]
    return "".join(part.text or "" for part in parts), calls


def ollama_chat(request, address):
    known = {name: value for name, value in request.items() if name not in OLLAMA_SERVER_FIELDS}
    # The client takes each image wrapped, and sends its base64 alone.
    wrapped = [m | {"images": [{"value": i} for i in m["images"]]} if "images" in m else m for m in known["messages"]]
    typed = {
        "messages": [ollama.Message.model_validate(message) for message in wrapped],
        "options": ollama.Options.model_validate(known["options"]),
    }
    check_kept(known, ollama._types.ChatRequest(**(known | typed)).model_dump())
    pieces = [line.message for line in ollama.Client(host=address).chat(model="m", messages=HELLO, stream=True)]
    calls = [[call.function.name, call.function.arguments] for piece in pieces for call in piece.tool_calls or []]
    return "".join(piece.content or "" for piece in pieces), calls


JUDGES = {
    "openai-responses": responses,
    "openai": chat,
    "anthropic": messages,
    "gemini": generate_content,
    "ollama": ollama_chat,
}


class Replay(BaseHTTPRequestHandler):
    stream = ""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(self.stream.encode())

    def log_message(self, *_):
        pass


def refuses(judge, request, address):
    try:
        judge(request, address)
    except (MismatchError, ValueError):
        return True
    return False


def main():
    # Google's SDK only warns of a value that is not in an enum.
    warnings.filterwarnings("error", message=".*is not a valid")
    server = HTTPServer(("127.0.0.1", 0), Replay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    exchanges = json.load(sys.stdin)
    for number, exchange in enumerate(exchanges):
        judge, request = JUDGES[exchange["provider"]], exchange["request"]
        Replay.stream = exchange["stream"]
        try:
            text, calls = judge(request, address)
            assert {"text": text, "calls": calls} == exchange["read"], (text, calls, exchange["read"])
            # A judge that passes everything would prove nothing.
            history = next(request[name] for name in ("input", "messages", "contents") if name in request)
            history[-1]["no_such_field"] = 1
            assert refuses(judge, request, address), "an unknown field passed"
        except Exception as fault:
            fault.add_note(f"in exchange {number}, with {exchange['provider']}")
            raise
    print(len(exchanges), "exchanges are valid")


main()
