import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BrowserContext, test as base, expect } from "@playwright/test";
import { configureAgents } from "./agents.ts";
import { type ScriptedModel, startScriptedModel } from "./model.ts";
import { buildProviderConfig, Server, TOKEN } from "./server.ts";
import { SessionPage } from "./session-page.ts";

interface Fixtures {
  /** Lines for the top of the configuration file. */
  config: string;
  withModel: boolean;
  /** The server can run the real Claude and Codex. */
  withAgents: boolean;
  model: ScriptedModel;
  server: Server;
  /** A hydrated page, logged in, on a new session. */
  app: SessionPage;
  /** Opens `session` in a second page: a "tab" shares storage with `app`, and a "device" does not. */
  openClient: (kind: "tab" | "device", session: string) => Promise<SessionPage>;
}

/** Appends each uncaught exception and console error of `context` to `errors`, except those of failed requests. */
export function collectPageErrors(context: BrowserContext, errors: string[]) {
  context.on("weberror", (error) => errors.push(error.error().message));
  context.on("console", (message) => {
    const isNetworkError = /^(Failed to load resource|WebSocket connection)/.test(message.text());
    if (message.type() === "error" && !isNetworkError) errors.push(message.text());
  });
}

export const test = base.extend<Fixtures>({
  config: ["", { option: true }],
  withModel: [true, { option: true }],
  withAgents: [false, { option: true }],

  // A panic, a hydration mismatch or a violation of the content security policy fails any test.
  context: async ({ context }, use) => {
    const errors: string[] = [];
    collectPageErrors(context, errors);
    await use(context);
    expect(errors).toEqual([]);
  },

  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern
  model: async ({}, use) => {
    await using model = await startScriptedModel();
    await use(model);
  },

  server: async ({ config, withModel, withAgents, model }, use) => {
    using directory = mkdtempDisposableSync(join(tmpdir(), "midturn-"));
    await using server = new Server(directory.path, `${config}\n${withModel ? buildProviderConfig(model.url) : ""}`);
    if (withAgents) server.environment = configureAgents(directory.path, model.url);
    await server.startProcess();
    await use(server);
  },

  app: async ({ page, server }, use) => {
    const app = new SessionPage(page);
    await app.openUrl(`${server.url}/?token=${TOKEN}`);
    await use(app);
  },

  openClient: async ({ browser, context, server }, use) => {
    await using deviceContexts = new AsyncDisposableStack();
    await use(async (kind, session) => {
      const clientContext = kind === "tab" ? context : deviceContexts.use(await browser.newContext());
      await clientContext.request.get(`${server.url}/?token=${TOKEN}`, { maxRedirects: 0 });
      const app = new SessionPage(await clientContext.newPage());
      await app.openUrl(`${server.url}/s/${session}`);
      return app;
    });
  },
});

export { expect };
