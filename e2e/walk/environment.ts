// The server, the model and the browser tabs of one worker. Its walks share them, because loading a page takes seconds.

import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Browser, BrowserContext, Page } from "@playwright/test";
import { collectPageErrors } from "../support/fixtures.ts";
import { type ScriptedModel, startScriptedModel } from "../support/model.ts";
import { type LossyProxy, startLossyProxy } from "../support/proxies.ts";
import { buildProviderConfig, Server, TOKEN } from "../support/server.ts";
import { installInstrument } from "./instrument.ts";

export interface Tab {
  name: string;
  page: Page;
  /** The desktop's tabs share their storage, and connect through the proxy. The phone connects directly. */
  device: "desktop" | "phone";
}

export interface Environment {
  model: ScriptedModel;
  server: Server;
  proxy: LossyProxy;
  tabs: Tab[];
  phoneContext: BrowserContext;
  /** Panics and console errors of all tabs. */
  errors: string[];
}

export async function loadPage(page: Page, url: string) {
  await page.goto(url);
  await page.locator("html[data-hydrated]").waitFor({ state: "attached" });
  await page.evaluate(installInstrument);
}

export async function useEnvironment(browser: Browser, use: (environment: Environment) => Promise<void>) {
  using directory = mkdtempDisposableSync(join(tmpdir(), "midturn-"));
  await using model = await startScriptedModel();
  await using server = new Server(directory.path, buildProviderConfig(model.url));
  await server.startProcess();
  await using proxy = await startLossyProxy(server);
  // Without a GPU, animations would take most of the processor time.
  const options = { extraHTTPHeaders: { "accept-encoding": "identity" }, reducedMotion: "reduce" } as const;
  await using desktopContext = await browser.newContext({ ...options, viewport: { width: 1000, height: 700 } });
  const phoneOptions = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
  await using phoneContext = await browser.newContext({ ...options, ...phoneOptions });
  const errors: string[] = [];
  for (const context of [desktopContext, phoneContext]) collectPageErrors(context, errors);

  const tabs: Tab[] = [
    { name: "tab 1", device: "desktop", page: await desktopContext.newPage() },
    { name: "tab 2", device: "desktop", page: await desktopContext.newPage() },
    { name: "phone", device: "phone", page: await phoneContext.newPage() },
  ];
  // The host of the public URL is served only on the proxy's port.
  const directUrl = `http://localhost:${server.port}`;
  for (const { page, device } of tabs) {
    // A press that misses its control can open an attachment or the file chooser.
    page.on("popup", (popup) => popup.close()).on("filechooser", () => {});
    await loadPage(page, `${device === "desktop" ? proxy.url : directUrl}/?token=${TOKEN}`);
  }
  await use({ model, server, proxy, tabs, phoneContext, errors });
}
