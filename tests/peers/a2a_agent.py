"""An agent on the official A2A SDK, mounted once for each binding and version.

It prints its address, and then a line when a task hangs and when that task is cancelled.
"""

import asyncio
import socket

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import (
    create_agent_card_routes,
    create_jsonrpc_routes,
    create_rest_routes,
)
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part
from starlette.applications import Starlette
from starlette.routing import Mount


class Shouter(AgentExecutor):
    def __init__(self):
        self.hanging = set()

    async def execute(self, context, event_queue):
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        await asyncio.sleep(0.05)
        text = context.get_user_input()
        if text == "ask":
            question = updater.new_agent_message([Part(text="Which one?")])
            await updater.requires_input(question)
        elif text == "fail":
            await updater.failed()
        elif text == "hang":
            self.hanging.add(task.id)
            print("hanging", flush=True)
            await asyncio.Event().wait()
        else:
            await updater.add_artifact([Part(text=text.upper())])
            await updater.complete()

    async def cancel(self, context, event_queue):
        if context.task_id in self.hanging:
            print("cancelled", flush=True)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def mount(base, binding, version):
    path = f"/{binding}-{version}"
    interface = AgentInterface(
        url=f"{base}{path}/",
        protocol_binding="JSONRPC" if binding == "rpc" else "HTTP+JSON",
        protocol_version=version,
    )
    card = AgentCard(
        name="Shouter",
        description="Shouts.",
        version="1",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="s", name="Shout", description="Shouts.", tags=["loud"])],
    )
    handler = DefaultRequestHandler(
        agent_executor=Shouter(), task_store=InMemoryTaskStore(), agent_card=card
    )
    legacy = version == "0.3"
    if binding == "rpc":
        routes = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=legacy)
    else:
        routes = create_rest_routes(handler, enable_v0_3_compat=legacy)
    return Mount(path, routes=create_agent_card_routes(card) + routes)


listener = socket.create_server(("127.0.0.1", 0))
address = f"http://127.0.0.1:{listener.getsockname()[1]}"
mounts = [mount(address, b, v) for b in ("rpc", "rest") for v in ("1.0", "0.3")]
print(address, flush=True)
config = uvicorn.Config(Starlette(routes=mounts), log_level="error")
uvicorn.Server(config).run(sockets=[listener])
