// Starts the reference server over HTTP and prints its URL. By default it listens on every interface, at a fixed
// port, so `listen` is patched to bind an ephemeral loopback port.
import { Server } from "node:net";

const originalListen = Server.prototype.listen;
Server.prototype.listen = function () {
  return originalListen.call(this, 0, "127.0.0.1", () => console.log(`http://127.0.0.1:${this.address().port}/mcp`));
};
await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
