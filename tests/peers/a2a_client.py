"""Sends, streams, gets and lists through the A2A SDK, over both bindings."""

import asyncio
import sys

import httpx
from a2a.client import ClientConfig, create_client
from a2a.types import GetTaskRequest, ListTasksRequest, Message, Part, Role, SendMessageRequest, TaskState


async def ask(binding, streaming):
    http = httpx.AsyncClient(headers={"authorization": f"Bearer {sys.argv[2]}"}, timeout=60, trust_env=False)
    config = ClientConfig(httpx_client=http, streaming=streaming, supported_protocol_bindings=[binding])
    client = await create_client(f"{sys.argv[1]}/a2a/front-desk", client_config=config)
    message = Message(message_id="m", role=Role.ROLE_USER, parts=[Part(text="How long does a refund take?")])
    events = [event async for event in client.send_message(SendMessageRequest(message=message))]
    kinds = [event.WhichOneof("payload") for event in events]
    assert kinds == (["task", "artifact_update", "status_update"] if streaming else ["task"]), kinds

    task = await client.get_task(GetTaskRequest(id=events[0].task.id))
    assert task.status.state == TaskState.TASK_STATE_COMPLETED, task
    listed = await client.list_tasks(ListTasksRequest(context_id=task.context_id))
    assert [found.id for found in listed.tasks] == [task.id], listed
    print(task.artifacts[0].parts[0].text)


for binding in ["JSONRPC", "HTTP+JSON"]:
    for streaming in [True, False]:
        asyncio.run(ask(binding, streaming))
