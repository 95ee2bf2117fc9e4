import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "@playwright/test";
import { findExecutable, findFreePort, listenOnLoopback, terminateProcess } from "./process.ts";
import type { Server } from "./server.ts";

export type LossyProxy = Awaited<ReturnType<typeof startLossyProxy>>;

/** Starts a TCP proxy for `server`. After `dropTraffic`, it discards bytes and keeps the connections open. */
export async function startLossyProxy(server: Server) {
  const sockets: Socket[] = [];
  const dropping = { up: false, down: false };
  let delayMillis = 0;
  let stallEnd = Promise.withResolvers<void>();
  const proxy = createServer((client) => {
    const upstream = connect(server.port, "127.0.0.1");
    // A connection that has dropped bytes stays broken, since its stream has a gap.
    let isBroken = false;
    const forwardBytes = (from: Socket, to: Socket, direction: keyof typeof dropping) => {
      sockets.push(from);
      let lastDelivery: Promise<unknown> = Promise.resolve();
      const deliverInOrder = (deliver: () => unknown) => {
        const delay = delayMillis === Infinity ? stallEnd.promise : delayMillis > 0 && sleep(delayMillis);
        lastDelivery = Promise.all([lastDelivery, delay]).then(deliver);
      };
      from.on("data", (bytes) => {
        isBroken ||= dropping[direction];
        if (!isBroken || (direction === "up" && dropping.down && !dropping.up)) deliverInOrder(() => to.write(bytes));
      });
      from.on("error", () => to.destroy()).on("end", () => isBroken || deliverInOrder(() => to.end()));
    };
    forwardBytes(client, upstream, "up");
    forwardBytes(upstream, client, "down");
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;
  await server.stopProcess();
  await server.startProcess("--public-url", url);
  const closeConnections = () => {
    for (const socket of sockets.splice(0)) socket.destroy();
  };
  return {
    url,
    dropTraffic: (traffic: "all" | "responses" | "none") =>
      Object.assign(dropping, { up: traffic === "all", down: traffic !== "none" }),
    /** Delays bytes by `millis` in each direction. `Infinity` buffers them until the next call. */
    delayTraffic(millis: number) {
      delayMillis = millis;
      stallEnd.resolve();
      stallEnd = Promise.withResolvers();
    },
    closeConnections,
    async [Symbol.asyncDispose]() {
      closeConnections();
      await once(proxy.close(), "close");
    },
  };
}

/** nginx's `proxy_read_timeout`: slightly longer than the WebSocket's heartbeat interval. */
export const IDLE_TIMEOUT_SECONDS = 8;

/** Starts nginx as a reverse proxy for `server`, with TLS, gzip and a short idle timeout. */
export async function startNginx(server: Server, { webSockets }: { webSockets: boolean }) {
  const directory = mkdtempSync(join(server.directory, "nginx-"));
  const port = await findFreePort();
  const certificateArgs = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1";
  execFileSync("openssl", `${certificateArgs} -keyout key.pem -out cert.pem`.split(" "), {
    cwd: directory,
    stdio: "pipe",
  });
  const tempPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  const upgradeHeaders = 'proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection "upgrade";';
  writeFileSync(
    join(directory, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; gzip on; gzip_proxied any; gzip_types text/css application/json; ${tempPaths.join(" ")}
      server {
        listen 127.0.0.1:${port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / {
          proxy_pass ${server.url}; proxy_http_version 1.1; proxy_read_timeout ${IDLE_TIMEOUT_SECONDS}s;
          proxy_set_header Host $http_host; ${webSockets ? upgradeHeaders : ""}
        }
      }
    }`,
  );
  const url = `https://127.0.0.1:${port}`;
  await server.stopProcess();
  await server.startProcess("--public-url", url);
  const child = spawn(findExecutable("nginx") ?? "nginx", ["-p", directory, "-c", "nginx.conf", "-e", "error.log"]);
  await expect(async () => {
    const probe = connect(port, "127.0.0.1");
    await once(probe, "connect");
    probe.destroy();
  }).toPass();
  return { url, [Symbol.asyncDispose]: () => terminateProcess(child) };
}
