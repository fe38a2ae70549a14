"""Sends CODE to the sandbox tool at TARGET, a URL or a command, and prints what came back."""

import asyncio
import json
import os
import sys
import urllib.request

from mcp import Client, StdioServerParameters


async def main(code, target):
    server = target
    if not target.startswith("http"):
        server = StdioServerParameters(command=target, args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool("sandbox", {"code": code})
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        fetched = direct.open(result.structured_content["image_url"]).read()
        image = next(item.data for item in result.content if item.type == "image")
        print(json.dumps({"tools": tools, "image": image, "fetched": fetched.hex()}))


for target in sys.argv[2:]:
    asyncio.run(main(sys.argv[1], target))
