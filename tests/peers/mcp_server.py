"""An MCP server on the official Python SDK.

With `stdio` it speaks there. With `http PORT` or `sse PORT` it listens on loopback and prints its port.
"""

import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("peer")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def pid() -> int:
    """Give the id of this process."""
    return os.getpid()


@server.tool()
async def grow(context: Context) -> str:
    """Add a tool, and announce it."""
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    return "done"


if sys.argv[1] == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run(sockets=[listener])
