// A server on the maker's SDK whose `unlock` tool adds a tool. Its argument is the SDK's `legacy` option: "serve"
// accepts the `initialize` handshake, and "reject" accepts only protocol version 2026-07-28.
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const alternatives = ["id", "name"].map((key) => ({ properties: { [key]: { type: "string" } }, required: [key] }));
const tools = [{ name: "unlock", inputSchema: { type: "object", anyOf: alternatives } }];

function createServer() {
  const server = new Server({ name: "changing", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", async ({ params }) => {
    if (params.name === "unlock") {
      tools[1] = { name: "unlocked", inputSchema: { type: "object" } };
      await server.sendToolListChanged();
    }
    return { content: [{ type: "text", text: process.env.DIRECTORY }] };
  });
  return server;
}

serveStdio(createServer, { legacy: process.argv[2] });
