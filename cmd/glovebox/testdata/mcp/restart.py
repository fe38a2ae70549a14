"""Chats with the server at URL. Halfway it prints a line, and waits for one while the server restarts."""

import asyncio
import os
import sys

import httpx
from mcp import Client
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

url = sys.argv[1]


async def cell(client, code):
    return (await client.call_tool("execute_python", {"code": code})).content[0].text


async def ask(question):
    agent = Agent("openai-chat:scripted", toolsets=[MCPToolset(f"{url}/mcp?workspace=framework")])
    return (await agent.run(question)).output


async def main():
    for chat in ("official", "framework"):
        httpx.put(f"{url}/v1/workspaces/{chat}").raise_for_status()
        httpx.put(
            f"{url}/v1/workspaces/{chat}/files/sales.csv", content=b"amount\n20\n22\n"
        ).raise_for_status()
    async with Client(f"{url}/mcp?workspace=official") as named, Client(f"{url}/mcp") as unnamed:
        await cell(named, "total = load_dataframe('df_sales').amount.sum()")
        await cell(unnamed, "own = 7")
        print(await ask("Add it up."), flush=True)
        await asyncio.to_thread(input)
        # These two have not connected again.
        print(await cell(named, "total"), await cell(unnamed, "own"))
    async with Client(f"{url}/mcp?workspace=official") as again:
        print(await cell(again, "total + len(open('sales.csv').readlines())"))
    print(await ask("And half?"))


os.environ["OPENAI_API_KEY"] = "none"
asyncio.run(main())
