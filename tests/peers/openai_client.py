"""Talks to the example team as a model, with OpenAI's own client."""

import sys

import openai
from openai.types.chat import ChatCompletion, ChatCompletionChunk

url, token = sys.argv[1:3]
client = openai.OpenAI(base_url=f"{url}/openai/v1", api_key=token)
assert "front-desk" in [model.id for model in client.models.list()]
assert client.models.retrieve("billing.refunds").object == "model"

messages = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "How long does a refund take?"}]},
]
whole = client.chat.completions.create(model="front-desk", messages=messages)
ChatCompletion.model_validate(whole.to_dict())

with client.chat.completions.stream(
    model="front-desk", messages=messages, stream_options={"include_usage": True}
) as stream:
    for event in stream:
        if event.type == "chunk":
            ChatCompletionChunk.model_validate(event.chunk.to_dict())
    streamed = stream.get_final_completion()
assert streamed.choices[0].message.content == whole.choices[0].message.content
assert streamed.choices[0].finish_reason == "stop"
assert streamed.usage is not None

for error, asker, arguments in [
    (openai.NotFoundError, client, {"model": "nobody", "messages": messages}),
    (openai.BadRequestError, client, {"model": "front-desk", "messages": messages[:1]}),
    (openai.AuthenticationError, client.with_options(api_key="wrong"), {"model": "front-desk", "messages": messages}),
]:
    try:
        asker.chat.completions.create(**arguments)
    except error as refusal:
        assert refusal.type == "invalid_request_error"
    else:
        sys.exit(f"no {error.__name__}")

print(whole.choices[0].message.content)
