// The session list, model setup, and settings.

import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/fixtures.ts";
import { callShell } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

test("a session is renamed, pinned, found, exported, archived and deleted", async ({ app, model, server }) => {
  const { page } = app;
  const list = await app.openSessionList();
  const entries = list.getByRole("listitem");
  const clickSessionOption = async (option: string) => {
    await getButton(page, "Session options").click();
    await page.getByRole("dialog").getByText(option, { exact: true }).click();
  };
  await app.startRun(model);
  await app.submitText("Steer", "Mind the aardvark");
  await app.waitForEndedRuns(1);
  await server.createSession("Newer");
  await expect(entries).toHaveText(["Newer", "Start the job"]);

  await getButton(page, "Session options").click();
  await page.getByLabel("Title").fill("Renamed");
  await getButton(page, "Rename").click();
  await expect(page).toHaveTitle("Renamed · Midturn");
  await clickSessionOption("Pin");
  await expect(entries).toHaveText(["Renamed", "Newer"]);

  await page.getByRole("searchbox").fill("aardvark");
  await expect(entries).toHaveText([/Renamed.*aardvark/s]);
  await page.getByRole("searchbox").clear();

  const download = page.waitForEvent("download");
  await clickSessionOption("Export as Markdown");
  expect(readFileSync(await (await download).path(), "utf8")).toMatch(/steer.*Mind the aardvark/is);
  await getButton(page, "Close").click();

  await clickSessionOption("Archive");
  await expect(entries).toHaveText(["Newer"]);
  await getButton(list, "Archived sessions").click();
  await expect(entries).toHaveText(["Renamed"]);

  await clickSessionOption("Delete");
  await getButton(page, "Delete for good").click();
  await expect(page).toHaveTitle("Newer · Midturn");
  await expect(entries).toHaveCount(0);
});

test("badges and the tab's title update for a session that is not open", async ({ app, model, server }) => {
  const otherSession = await server.createSession("Other");
  const getBadge = (name: string) => app.page.getByRole("link", { name: "Other" }).getByRole("img", { name });
  await model.addScript("Go", [{ gate: "ask" }, callShell("true")]);
  for (const text of ["Go", "Later"]) await server.sendCommand(otherSession, { type: "queue", text });
  await expect(getBadge("Running")).toBeVisible();
  await expect(getBadge("1 in the queue")).toBeVisible();
  await model.openGate("ask");
  await expect(getBadge("Needs you")).toBeVisible();
  await expect(app.page).toHaveTitle(/^\(1\)/);

  await server.sendCommand(otherSession, {
    type: "approve",
    request: (await server.getOverview(otherSession)).approval?.id,
    allow: true,
  });
  await expect(getBadge("Unread")).toBeVisible();
  await app.switchToSession("Other");
  await expect(getBadge("Unread")).toHaveCount(0);
});

test("a run that ends while the page is unfocused raises a notification", async ({ app, model, context }) => {
  await context.grantPermissions(["notifications"]);
  await app.startRun(model);
  // Under Playwright, `document.hasFocus` always returns true.
  await app.page.evaluate(() => Object.assign(document, { hasFocus: () => false }));
  await model.openGate("finish");
  const getNotificationTexts = async () => {
    const notifications = await (await navigator.serviceWorker.ready).getNotifications();
    return notifications.map(({ title, body }) => `${title}: ${body}`);
  };
  await expect.poll(() => app.page.evaluate(getNotificationTexts)).toEqual(["Start the job: Completed"]);
});

test("a new session accepts another workspace, and shows an error for an invalid one", async ({
  app,
  model,
  server,
}) => {
  const directory = join(server.workspace, "inner");
  mkdirSync(directory);
  const field = app.page.getByLabel("Workspace");
  await field.fill(join(directory, "missing"));
  await field.press("Enter");
  await expect(app.page.getByRole("alert")).toContainText("missing");
  await field.fill(directory);
  await field.press("Enter");
  await expect(app.page.getByText("Midturn · inner")).toBeVisible();
  await app.page.getByText(/How to get \d+ more agents/).click();
  await expect(app.page.getByRole("term").filter({ hasText: "Codex" })).toBeVisible();
  await app.submitText("Send", "Where are you?");
  expect((await model.waitForRequests(1))[0].messages[0].text).toContain(directory);
});

test("the theme persists, a pairing code is shown, and the shortcuts work", async ({ app }) => {
  const { page } = app;
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("radio", { name: "Dark" }).check();
  await app.reloadPage();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(page.getByRole("radio", { name: "Dark" })).toBeChecked();
  await getButton(page, "Show a code").click();
  await expect(page.getByRole("img", { name: "Pairing code" })).toBeVisible();

  await page.keyboard.press("Control+/");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toBeVisible();
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+k");
  await expect(page.getByRole("searchbox")).toBeFocused();
  await page.keyboard.press("Control+Shift+O");
  await expect(page).toHaveTitle("New session · Midturn");
});

test.describe("with no model", () => {
  test.use({ withModel: false });

  test("the app opens on a demo, and a model is set up without editing a file", async ({ app, model }) => {
    const { page } = app;
    await model.setRules({ key: "right-key" });
    await model.addScript("Hello", [{ text: "From the new model." }]);
    await expect(page.getByText("The model is scripted")).toBeVisible();
    await page.getByRole("link", { name: "Set up a model" }).click();

    const form = page.getByRole("form", { name: "Model set-up" });
    await form.getByRole("combobox", { name: "Provider" }).selectOption("Another provider");
    await form.getByLabel("Base URL").fill(`${model.url}/v1`);
    await form.getByLabel("Key").fill("wrong-key");
    await getButton(form, "List models").click();
    await expect(form.getByRole("status")).toContainText(/key/i);
    await form.getByLabel("Key").fill("right-key");
    await getButton(form, "List models").click();
    await expect(form.getByLabel("Model name")).toHaveValue("scripted");
    await getButton(form, "Test and save").click();

    await getButton(form, "Start a session").click();
    await app.submitText("Send", "Hello");
    await expect(app.getRows("text")).toHaveText("From the new model.");
    await expect(page.getByText("The model is scripted")).toHaveCount(0);
  });
});

test("the server escapes a session's title in the document title", async ({ app, server }) => {
  const title = "</title><b>bold</b> &amp;";
  const url = `${server.url}/s/${await server.createSession(title)}`;
  const html = await (await app.page.request.get(url)).text();
  expect(html).toContain("<title>&lt;/title&gt;&lt;b&gt;bold&lt;/b&gt; &amp;amp; · Midturn</title>");
  await app.openUrl(url);
  await expect(app.page).toHaveTitle(`${title} · Midturn`);
});
