// Records the fixture in this directory. `MIDTURN_BIN` must be the binary of commit 50ed646.

import { copyFileSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium, expect } from "@playwright/test";
import config from "../playwright.config.ts";
import { callShell, startScriptedModel } from "../support/model.ts";
import { buildProviderConfig, Server, TOKEN } from "../support/server.ts";
import { getButton, SessionPage } from "../support/session-page.ts";

async function attachFile(app: SessionPage, name: string, text: string) {
  await app.composer
    .locator("input[type=file]")
    .setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await expect(app.composer.getByRole("link", { name })).toBeVisible();
}

/** Navigates to an empty page of the same origin, so that the app saves its state as it does before any unload. */
async function unloadApp({ page }: SessionPage) {
  await page.route("**/empty", (route) => route.fulfill({ contentType: "text/html", body: "" }));
  await page.goto(new URL("/empty", page.url()).href);
}

using directory = mkdtempDisposableSync(join(tmpdir(), "midturn-"));
await using model = await startScriptedModel();
await using server = new Server(directory.path, buildProviderConfig(model.url));
await using browser = await chromium.launch(config.use?.launchOptions);
await server.startProcess();
const context = await browser.newContext();
await context.request.get(`${server.url}/?token=${TOKEN}`, { maxRedirects: 0 });

async function openNewSession() {
  // The database stores each session's workspace, so the path must exist wherever the test runs.
  const { id } = await server.callApi<{ id: string }>("POST", "sessions", { workspace: "/tmp" });
  const app = new SessionPage(await context.newPage());
  await app.openUrl(`${server.url}/s/${id}`);
  return app;
}

const busyTab = await openNewSession();
await busyTab.page.getByRole("link", { name: "Settings" }).click();
await busyTab.page.getByRole("radio", { name: "Dark" }).check();
await busyTab.page.goBack();
await model.addScript("Start the job", [{ text: "Working on it." }, callShell("true")]);
await busyTab.submitText("Send", "Start the job");
await expect(busyTab.page.getByRole("region", { name: "Approval" })).toBeVisible();
await busyTab.queueMessages("Old wording", "To be deleted", "Being edited");
await attachFile(busyTab, "queued.txt", "Attached to a queued message");

const idleTab = await openNewSession();
await attachFile(idleTab, "sent.txt", "Attached to a sent message");
const sessions = { busy: busyTab.getSessionId(), idle: idleTab.getSessionId() };

await context.setOffline(true);
const modelPicker = busyTab.composer.getByRole("combobox", { name: "Model" });
await modelPicker.selectOption({ index: 1 });
await busyTab.submitText("Queue", "Queued with a file");
await modelPicker.selectOption({ index: 0 });
await busyTab.submitText("Steer", "Steered offline");
await getButton(busyTab.page, "Allow").click();
await getButton(busyTab.getQueuedRow("To be deleted"), "Delete").click();
await getButton(busyTab.getQueuedRow("Old wording"), "Edit").click();
await busyTab.submitText("Save", "New wording");
await busyTab.submitText("Queue", "Queued last: é 日本語");
await busyTab.textBox.fill("A draft behind the edit");
await busyTab.textBox.press("ArrowLeft");
await getButton(busyTab.getQueuedRow("Being edited"), "Edit").click();
await busyTab.textBox.fill("Being edited, unsaved");
await idleTab.submitText("Send", "Sent offline");
await idleTab.textBox.fill("An unsaved draft");

await unloadApp(idleTab);
await unloadApp(busyTab);
const storage = await busyTab.page.evaluate(() => ({ local: { ...localStorage }, session: { ...sessionStorage } }));
const recording = { recordedAt: Date.now(), sessions, storage };
writeFileSync(join(import.meta.dirname, "browser.json"), `${JSON.stringify(recording, null, 2)}\n`);

await server.stopProcess();
copyFileSync(join(server.dataDirectory, "midturn.db"), join(import.meta.dirname, "midturn.db"));
