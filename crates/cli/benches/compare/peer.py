"""Does one piece of work with one peer, and prints what it took in milliseconds. Each peer is imported only for its own."""

import asyncio
import json
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

INSTRUCTIONS = "You look orders up."
TASK = "Where are my orders?"
Run = Callable[[], Awaitable[str]]


async def lookup_order(number: int) -> str:
    """Look up an order by its number."""
    return f"Order {number} has shipped."


def openai_agents() -> Run:
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
    from openai import AsyncOpenAI

    model = OpenAIChatCompletionsModel("mock", AsyncOpenAI())
    agent = Agent(name="clerk", instructions=INSTRUCTIONS, model=model, tools=[function_tool(lookup_order)])

    async def run() -> str:
        return str((await Runner.run(agent, TASK)).final_output)

    return run


def pydantic_ai() -> Run:
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel

    agent = Agent(OpenAIChatModel("mock"), instructions=INSTRUCTIONS, tools=[lookup_order])

    async def run() -> str:
        return str((await agent.run(TASK)).output)

    return run


async def cpu_for_a_run(run: Run, times: int) -> float:
    for _ in range(1 + times // 10):
        assert "shipped" in await run()
    start = time.process_time()
    for _ in range(times):
        await run()
    return (time.process_time() - start) * 1000 / max(times, 1)


def millis(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def validate_skills(folder: Path) -> float:
    from skills_ref import validate

    skills = [file.parent for file in folder.rglob("SKILL.md")]
    return statistics.median(millis(lambda: [validate(skill) for skill in skills]) for _ in range(5))


def search(file: Path) -> float:
    import bm25s
    import Stemmer

    given, stemmer = json.loads(file.read_text()), Stemmer.Stemmer("english")
    index = bm25s.BM25()
    index.index(bm25s.tokenize(given["documents"], stemmer=stemmer, show_progress=False), show_progress=False)

    def ask(query: str) -> None:
        index.retrieve(bm25s.tokenize(query, stemmer=stemmer, show_progress=False), k=20, show_progress=False)

    return statistics.median(millis(ask, query) for query in given["queries"])


match sys.argv[1:]:
    case ["openai-agents", times]:
        print(asyncio.run(cpu_for_a_run(openai_agents(), int(times))))
    case ["pydantic-ai", times]:
        print(asyncio.run(cpu_for_a_run(pydantic_ai(), int(times))))
    case ["skills-ref", folder]:
        print(validate_skills(Path(folder)))
    case ["bm25s", file]:
        print(search(Path(file)))
    case other:
        sys.exit(f"no such peer: {other}")
