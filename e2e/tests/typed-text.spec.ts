// Typed text survives key repeats, slow responses, closed tabs, session switches and deleted sessions.

import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { getButton } from "../support/session-page.ts";

const buildFile = (name: string, buffer = Buffer.from("words")) => ({ name, mimeType: "text/plain", buffer });

/** Blocks the requests that match `url` until the returned function is called. */
async function blockRequests(page: Page, url: RegExp): Promise<() => void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  await page.route(url, (route) => promise.then(() => route.continue()));
  return resolve;
}

test("holding Enter saves an edit and does not submit the draft behind it", async ({ app, model }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha");
  await app.textBox.fill("Unfinished");
  await getButton(app.queuedRows, "Edit").click();
  await app.textBox.fill("Ay");
  for (const _ of [1, 2, 3]) await app.page.keyboard.down("Enter");
  await app.page.keyboard.up("Enter");
  await app.waitForEmptyOutbox();
  await expect(app.queuedRows).toHaveText(["Ay"]);
  await expect(app.textBox).toHaveValue("Unfinished");
});

test("Enter does not insert a result of an older @ query", async ({ app }) => {
  await app.textBox.pressSequentially("delete @");
  await expect(app.page.getByRole("option", { name: "notes.txt" })).toBeVisible();
  await blockRequests(app.page, /\/files\?q=/);
  await app.textBox.pressSequentially("src/parser.rs");
  await app.textBox.press("Enter");
  await expect(app.getRows("user")).toHaveText("delete @src/parser.rs");
});

test("Shift+Enter inserts a new line while @ results are shown", async ({ app }) => {
  await app.textBox.pressSequentially("@not");
  await expect(app.page.getByRole("option", { name: "notes.txt" })).toBeVisible();
  await app.textBox.press("Shift+Enter");
  await expect(app.textBox).toHaveValue("@not\n");
});

test("the caret stays beside its word when another device changes the draft", async ({ app, openClient }) => {
  const phone = await openClient("device", app.getSessionId());
  await app.textBox.pressSequentially("mine");
  await expect(phone.textBox).toHaveValue("mine");
  await phone.textBox.fill("🙂 before mine after");
  await expect(app.textBox).toHaveValue("🙂 before mine after");
  await app.page.keyboard.type("!");
  await expect(app.textBox).toHaveValue("🙂 before mine! after");
});

test("Escape twice only cancels an edit, and Undo reopens it", async ({ app, model }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha");
  await app.textBox.press("ArrowUp");
  await app.textBox.fill("Alpha, reworded");
  await app.textBox.evaluate((textarea) => {
    for (const _ of [1, 2]) textarea.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
  });
  await expect(app.textBox).toHaveValue("");
  await getButton(app.composer, "Undo").click();
  await expect(app.textBox).toHaveValue("Alpha, reworded");
  await getButton(app.composer, "Save").click();
  await model.openGate("finish");
  await app.waitForEndedRuns(2);
  expect(await model.getUserTexts()).toEqual(["Start the job", "Alpha, reworded"]);
});

test("Undo of a cancelled edit puts its text in the draft once the row has been sent", async ({ app, model }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha");
  await app.textBox.press("ArrowUp");
  await app.textBox.fill("Alpha, reworded");
  await getButton(app.composer, "Cancel").click();
  await model.openGate("finish");
  await app.waitForEndedRuns(2);
  await getButton(app.composer, "Undo").click();
  await expect(app.page.getByRole("alert")).toContainText("no longer waiting");
  await expect(app.textBox).toHaveValue("Alpha, reworded");
});

test("Undo of a cancelled edit outlives its tab, and is offered once", async ({ app, model, openClient }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha");
  await app.textBox.press("ArrowUp");
  await app.textBox.fill("Alpha, reworded");
  await app.textBox.press("Escape");
  const secondTab = await openClient("tab", app.getSessionId());
  await getButton(secondTab.composer, "Undo").click();
  await expect(secondTab.textBox).toHaveValue("Alpha, reworded");
  await expect(getButton(app.composer, "Undo")).toHaveCount(0);
});

test("keys typed during a reload continue a draft that the server has not saved", async ({ app, model }) => {
  await app.startRun(model);
  await app.textBox.fill("One");
  await expect.poll(async () => (await app.page.request.get(app.page.url())).text()).toContain(">One</textarea>");
  // The server's draft stays behind the browser's.
  await app.page.evaluate(() => Object.assign(WebSocket.prototype, { send: () => {} }) && undefined);
  await app.page.keyboard.type(" two");
  const unblockWasm = await blockRequests(app.page, /\.wasm$/);
  await app.page.reload({ waitUntil: "commit" });
  await expect(app.textBox).toBeFocused();
  await app.page.keyboard.type(" three");
  unblockWasm();
  await app.waitForHydration();
  await app.page.keyboard.type(" four");
  await expect(app.textBox).toHaveValue("One two three four");
});

test("an open edit outlives its tab, and ends in every tab that reopened it", async ({ app, model, openClient }) => {
  const session = app.getSessionId();
  await app.startRun(model);
  await app.queueMessages("Alpha");
  await app.textBox.press("ArrowUp");
  await app.textBox.fill("Alpha, reworded");
  await app.page.close();

  const firstTab = await openClient("tab", session);
  const secondTab = await openClient("tab", session);
  for (const tab of [firstTab, secondTab]) await expect(tab.textBox).toHaveValue("Alpha, reworded");
  await getButton(secondTab.composer, "Save").click();
  await expect(firstTab.queuedRows).toHaveText(["Alpha, reworded"]);
  await expect(firstTab.textBox).toHaveValue("");
});

test("an edit record that does not parse is reported and kept", async ({ app }) => {
  const keys = [`midturn:bookmark:${app.getSessionId()}`, `midturn:edit:${app.getSessionId()}:1`];
  await app.page.evaluate(([tabKey, editKey]) => {
    sessionStorage.setItem(tabKey, "{damaged");
    localStorage.setItem(editKey, "{damaged");
  }, keys);
  for (const _ of [1, 2]) {
    await app.reloadPage();
    for (const key of keys) await expect(app.page.getByRole("alert")).toContainText(key);
  }
});

test("a file that is uploading during a session switch joins its own draft", async ({ app, server }) => {
  await server.callApi("PATCH", `sessions/${app.getSessionId()}`, { title: "First" });
  await server.createSession("Second");
  const unblockUpload = await blockRequests(app.page, /\/api\/attachments\?/);
  await app.textBox.fill("See the file");
  await app.composer.locator("input[type=file]").setInputFiles(buildFile("slow.txt"));
  await app.switchToSession("Second");
  await app.switchToSession("First");
  await expect(app.composer).toContainText("Uploading 1 file");
  const firstUrl = app.page.url();
  await app.switchToSession("Second");
  unblockUpload();
  await expect.poll(async () => (await app.page.request.get(firstUrl)).text()).toContain("slow.txt");
  await expect(app.composer.getByRole("link")).toHaveCount(0);

  await app.switchToSession("First");
  await expect(app.composer.getByRole("link")).toHaveText(["slow.txt"]);
  await expect(app.textBox).toHaveValue("See the file");
});

test("a file that was added to the draft does not join an edit that began later", async ({ app, model }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha");
  const unblockUpload = await blockRequests(app.page, /\/api\/attachments\?/);
  await app.composer.locator("input[type=file]").setInputFiles(buildFile("slow.txt"));
  await getButton(app.queuedRows, "Edit").click();
  unblockUpload();
  await expect(app.composer).not.toContainText("Uploading");
  await expect(app.composer.getByRole("link")).toHaveCount(0);
  await getButton(app.composer, "Cancel").click();
  await expect(app.composer.getByRole("link")).toHaveText(["slow.txt"]);
});

test("every rejected file is reported", async ({ app }) => {
  const names = ["a.bin", "b.bin", "c.bin"];
  const files = names.map((name) => ({ name, mimeType: "", buffer: Buffer.from([0, 255, 254, 0]) }));
  await app.composer.locator("input[type=file]").setInputFiles(files);
  for (const name of names) await expect(app.page.getByRole("alert")).toContainText(`${name} was not attached`);
});

for (const ageMinutes of [0, 6]) {
  test(`messages for a deleted session are offered back after ${ageMinutes} minutes offline`, async ({
    app,
    server,
    context,
  }) => {
    const deletedSession = app.getSessionId();
    await server.callApi("PATCH", `sessions/${deletedSession}`, { title: "Deleted" });
    await server.createSession("Remaining");
    const remainingLink = (await app.openSessionList()).getByRole("link", { name: "Remaining" });
    await expect(remainingLink).toBeVisible();
    await context.setOffline(true);
    await app.submitText("Send", "Alpha");
    await app.submitText("Queue", "Bravo");
    await remainingLink.click();
    await server.callApi("DELETE", `sessions/${deletedSession}`);
    await app.setClockAhead(ageMinutes);
    await context.setOffline(false);

    const orphans = app.page.getByRole("list", { name: "Messages for deleted sessions" }).getByRole("listitem");
    await expect(orphans).toHaveText([/Alpha.*“Deleted”/, /Bravo.*“Deleted”/]);
    await app.reloadPage();
    await expect(app.textBox).toHaveValue("");
    await getButton(orphans.last(), "Discard").click();
    await expect(orphans).toHaveText([/Alpha/]);
    await getButton(orphans, "Add to this draft").click();
    await expect(app.textBox).toHaveValue("Alpha");
    await expect(orphans).toHaveCount(0);
  });
}

test("a row names a model other than the selected one, and an edit gives it the selected one", async ({
  app,
  model,
}) => {
  await app.startRun(model);
  await app.queueMessages("Alpha");
  await app.composer.getByRole("combobox", { name: "Model" }).selectOption({ index: 1 });
  await expect(app.queuedRows).toContainText("scripted");
  await getButton(app.queuedRows, "Edit").click();
  await getButton(app.composer, "Save").click();
  await expect(app.queuedRows).toHaveText(["Alpha"]);
  await model.openGate("finish");
  expect((await model.waitForRequests(2))[1].body.model).toBe("other");
});

test("the token count leaves room for Queue at 320 px", async ({ app, model }) => {
  await app.page.setViewportSize({ width: 320, height: 568 });
  await app.submitText("Send", "word ".repeat(12_000));
  await app.waitForEndedRuns(1);
  await app.startRun(model);
  await app.textBox.fill("Next");
  await expect(app.composer.locator(".meter")).toContainText(/\d\d\.\dk/);
  await expect(getButton(app.composer, "Queue")).toBeInViewport({ ratio: 1 });
  const toolbar = app.composer.locator(".toolbar");
  expect(await toolbar.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0);
});
