// Sends CODE to the sandbox tool at TARGET, a URL or a command, and prints what came back.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [code, ...targets] = process.argv.slice(2);
for (const target of targets) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target, args: ["mcp"], env: process.env }),
  );
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const result = await client.callTool({ name: "sandbox", arguments: { code } }, { timeout: 600_000 });
  const fetched = await (await fetch(result.structuredContent.image_url)).arrayBuffer();
  const image = result.content.find((item) => item.type === "image").data;
  console.log(JSON.stringify({ tools, image, fetched: Buffer.from(fetched).toString("hex") }));
  await client.close();
}
