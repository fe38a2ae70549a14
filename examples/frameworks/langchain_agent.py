"""A LangChain agent that writes Python, which can call one of the app's own functions.

pip install ./sdk/python langchain langchain-openai
MODEL=… OPENAI_API_KEY=… python examples/frameworks/langchain_agent.py "Chart 2025's sales by region"
"""

import os
import sys

from langchain.agents import create_agent
from langchain.tools import tool

import glovebox


def get_sales(year: int) -> list[dict[str, object]]:
    """Stand in for a query to your own database. It runs here, not in the sandbox."""
    return (
        [{"region": "North", "revenue": 2400}, {"region": "South", "revenue": 1500}] if year == 2025 else []
    )


with glovebox.Client() as box, box.session() as session:

    @tool
    def run_python(code: str) -> dict[str, object]:
        """Run a notebook cell. Variables last, and the user sees each chart.

        The code can call get_sales(year=...), which returns rows of region and revenue.
        """
        run = session.run(code, tools=[get_sales], on_image=lambda image: image.save("chart.png"))
        error = run.error and (run.error.traceback or run.error.message)
        return {"stdout": run.stdout, "result": run.result, "error": error, "charts": len(run.images)}

    agent = create_agent(f"openai:{os.environ['MODEL']}", tools=[run_python])
    print(agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})["messages"][-1].text)
