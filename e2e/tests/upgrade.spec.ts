// The current build opens the browser storage and the data directory that commit 50ed646 wrote.

import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import recording from "../format-1/browser.json" with { type: "json" };
import { expect, test } from "../support/fixtures.ts";
import type { ScriptedModel } from "../support/model.ts";
import { type Server, TOKEN } from "../support/server.ts";
import { getButton, SessionPage } from "../support/session-page.ts";

const { recordedAt, sessions, storage } = recording;

/** The ids of the recorded commands for `session`, in the order in which they were made. */
function getRecordedCommandIds(session: string): string[] {
  return Object.entries(storage.local)
    .filter(([key]) => key.startsWith("midturn:outbox:"))
    .map(([, json]) => JSON.parse(json))
    .filter((entry) => entry.session === session)
    .toSorted((left, right) => left.position - right.position)
    .map((entry) => entry.command.id);
}

/** Returns a function that lists the recorded commands for a session in the order in which `page` first sent them. */
function watchSentCommands(page: Page): (session: string) => string[] {
  let sentText = "";
  page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => (sentText += payload)));
  return (session) =>
    getRecordedCommandIds(session)
      .filter((id) => sentText.includes(id))
      .toSorted((left, right) => sentText.indexOf(left) - sentText.indexOf(right));
}

/** Restores the fixture, and opens its busy session with the page's clock at `ageMinutes` after the recording. */
async function openRecording(page: Page, server: Server, ageMinutes: number): Promise<SessionPage> {
  await server.stopProcess();
  rmSync(server.dataDirectory, { recursive: true });
  mkdirSync(server.dataDirectory, { mode: 0o700 });
  copyFileSync(join(import.meta.dirname, "../format-1/midturn.db"), join(server.dataDirectory, "midturn.db"));
  await server.startProcess();

  await page.request.get(`${server.url}/?token=${TOKEN}`, { maxRedirects: 0 });
  await page.route("**/empty", (route) => route.fulfill({ contentType: "text/html", body: "" }));
  await page.goto(`${server.url}/empty`);
  await page.evaluate(({ local, session }) => {
    Object.assign(localStorage, local);
    Object.assign(sessionStorage, session);
  }, storage);
  await page.addInitScript(
    (startTime) => {
      Date.now = () => startTime + Math.round(performance.now());
    },
    recordedAt + ageMinutes * 60_000,
  );

  const app = new SessionPage(page);
  await app.openUrl(`${server.url}/s/${sessions.busy}`);
  return app;
}

async function expectBusySessionRestored(app: SessionPage, model: ScriptedModel) {
  await expect(app.page.locator("html")).toHaveCSS("color-scheme", "dark");
  // The run that the steer and the approval refer to ended with the old server.
  await expect(app.returnedRows).toHaveText(/Steered offline.*Too late to steer/);
  await expect(app.queuedRows).toHaveText([
    "New wording",
    /Being edited.*Editing/,
    /^\s*Queued with a file\S*other\s*$/,
    "Queued last: é 日本語",
  ]);
  await expect(app.textBox).toHaveValue("Being edited, unsaved");
  await getButton(app.composer, "Save").click();
  await expect(app.textBox).toHaveValue("A draft behind the edit");
  await expect(app.textBox).toHaveJSProperty("selectionStart", "A draft behind the edi".length);

  await getButton(app.strip, "Resume").click();
  await app.waitForEndedRuns(5);
  await expect(app.getRows("user")).toContainText([
    "Start the job",
    "New wording",
    "Being edited, unsaved",
    "Queued with a file",
    "Queued last: é 日本語",
  ]);
  const request = await findFirstRequest(model, "Attached to a queued message");
  expect(request?.body.model).toBe("other");
}

async function expectIdleSessionRestored(app: SessionPage, model: ScriptedModel) {
  await app.waitForEndedRuns(1);
  await expect(app.getRows("user")).toContainText(["Sent offline"]);
  expect(await findFirstRequest(model, "Attached to a sent message")).toBeDefined();
  await expect(app.textBox).toHaveValue("An unsaved draft");
  await app.waitForEmptyOutbox();
}

async function findFirstRequest(model: ScriptedModel, text: string) {
  return (await model.waitForRequests()).find(({ messages }) =>
    messages.some((message) => message.text.includes(text)),
  );
}

test("a recent format 1 outbox is sent in order, and the drafts and the edit are restored", async ({
  page,
  server,
  model,
}) => {
  const getSentCommandIds = watchSentCommands(page);
  const app = await openRecording(page, server, 1);
  await app.waitForEmptyOutbox();
  for (const session of Object.values(sessions)) {
    expect(getSentCommandIds(session)).toEqual(getRecordedCommandIds(session));
  }
  await expectBusySessionRestored(app, model);
  await app.openUrl(`${server.url}/s/${sessions.idle}`);
  await expectIdleSessionRestored(app, model);
});

test("a day-old format 1 outbox is sent only after confirmation, with nothing missing", async ({
  page,
  server,
  model,
}) => {
  const getSentCommandIds = watchSentCommands(page);
  const app = await openRecording(page, server, 24 * 60);
  const confirmCommands = async (session: string) => {
    await expect(page.getByText("Do you still mean")).toBeVisible();
    expect(getSentCommandIds(session)).toEqual([]);
    await getButton(page, "Go ahead").click();
    await expect.poll(() => getSentCommandIds(session)).toEqual(getRecordedCommandIds(session));
  };
  await confirmCommands(sessions.busy);
  await expectBusySessionRestored(app, model);
  await app.openUrl(`${server.url}/s/${sessions.idle}`);
  await confirmCommands(sessions.idle);
  await expectIdleSessionRestored(app, model);
});
