"""A Pydantic AI agent that writes Python, which can call one of the app's own functions.

pip install ./sdk/python "pydantic-ai-slim[openai]"
MODEL=… OPENAI_API_KEY=… python examples/frameworks/pydantic_ai_agent.py "Chart 2025's sales by region"
"""

import asyncio
import os
import sys

from pydantic_ai import Agent, RunContext

import glovebox

Session = glovebox.Session[glovebox.Async]
agent = Agent(f"openai-chat:{os.environ['MODEL']}", deps_type=Session)


async def get_sales(year: int) -> list[dict[str, object]]:
    """Stand in for a query to your own database. It runs here, not in the sandbox."""
    return (
        [{"region": "North", "revenue": 2400}, {"region": "South", "revenue": 1500}] if year == 2025 else []
    )


@agent.tool
async def run_python(context: RunContext[Session], code: str) -> dict[str, object]:
    """Run a notebook cell. Variables last, and the user sees each chart.

    The code can call get_sales(year=...), which returns rows of region and revenue.
    """
    run = await context.deps.run(code, tools=[get_sales], on_image=lambda image: image.save("chart.png"))
    error = run.error and (run.error.traceback or run.error.message)
    return {"stdout": run.stdout, "result": run.result, "error": error, "charts": len(run.images)}


async def main(question: str) -> None:
    async with glovebox.AsyncClient() as box, box.session() as session:
        print((await agent.run(question, deps=session)).output)


asyncio.run(main(sys.argv[1]))
