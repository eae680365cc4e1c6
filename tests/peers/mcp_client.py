"""Uses the team through the official MCP client: in both eras, over HTTP and over stdio."""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

QUESTION = "How long does a refund take?"


def over_http():
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {sys.argv[2]}"}, timeout=60, trust_env=False)
    return streamable_http_client(f"{sys.argv[1]}/mcp", http_client=http)


def over_stdio():
    return StdioServerParameters(command=sys.argv[3], args=["mcp"])


async def use(server, mode):
    async with Client(server, mode=mode) as client:
        assert (client.protocol_version == "2026-07-28") == (mode == "auto"), client.protocol_version
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["discover", "loadSkill", "readResource", "delegate"], names
        found = json.loads((await client.call_tool("discover", {"query": QUESTION})).content[0].text)
        worker = found["domains"][0]["entries"][0]["id"]
        answer = await client.call_tool("delegate", {"worker": worker, "task": QUESTION})
        assert not answer.is_error, answer
        print(answer.content[0].text)


for server in [over_http, over_stdio]:
    for mode in ["legacy", "auto"]:
        asyncio.run(use(server(), mode))
