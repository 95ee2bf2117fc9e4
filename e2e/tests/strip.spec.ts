// Reordering and editing queued messages.

import { expect, test } from "../support/fixtures.ts";
import { callShell } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

test.beforeEach(({ app, model }) => app.startRun(model));

test("rows move by drag and by keyboard, and run in that order", async ({ app, model }) => {
  await app.queueMessages("Alpha", "Bravo", "Charlie");
  await app.getQueuedRow("Alpha").getByTitle("Drag to reorder").dragTo(app.getQueuedRow("Charlie"));
  await expect(app.queuedRows).toHaveText(["Bravo", "Charlie", "Alpha"]);

  const charlie = app.getQueuedRow("Charlie").locator("summary");
  await charlie.press("Alt+ArrowUp");
  await expect(app.queuedRows).toHaveText(["Charlie", "Bravo", "Alpha"]);
  await expect(charlie).toBeFocused();

  await model.openGate("finish");
  await app.waitForEndedRuns(4);
  expect(await model.getUserTexts()).toEqual(["Start the job", "Charlie", "Bravo", "Alpha"]);
});

test("a deletion moves focus to the next row and can be undone, and rows combine into one", async ({ app }) => {
  await app.queueMessages("Alpha", "Bravo", "Charlie");
  await getButton(app.getQueuedRow("Bravo"), "Delete").press("Enter");
  await expect(app.getQueuedRow("Charlie").locator("summary")).toBeFocused();
  await getButton(app.page, "Undo").click();
  await expect(app.queuedRows).toHaveText(["Alpha", "Bravo", "Charlie"]);

  await getButton(app.strip, "Combine into one").click();
  await expect(app.queuedRows).toHaveText(["Alpha Bravo Charlie"]);
  await getButton(app.strip, "1 queued").click();
  await expect(app.queuedRows).toHaveCount(0);
});

test("earlier deletions and a Combine can be undone after other actions and a reload", async ({ app }) => {
  await app.queueMessages("Alpha", "Bravo", "Charlie", "Delta");
  for (const text of ["Alpha", "Bravo"]) await getButton(app.getQueuedRow(text), "Delete").click();
  await getButton(app.strip, "Combine into one").click();
  await app.queueMessages("Echo");
  await app.reloadPage();
  await app.page.getByText("2 earlier changes").click();
  const earlierChanges = app.page.getByRole("list", { name: "Earlier changes" }).getByRole("listitem");
  await getButton(earlierChanges.filter({ hasText: "Alpha" }), "Undo delete").click();
  await expect(app.queuedRows).toHaveText(["Alpha", "Charlie Delta", "Echo"]);
  await getButton(app.page, "Undo combine").click();
  await expect(app.queuedRows).toHaveText(["Alpha", "Charlie", "Delta", "Echo"]);
  await getButton(app.page, "Dismiss").click();
  await app.reloadPage();
  await expect(app.page.getByText("Removed one message")).toHaveCount(0);
});

test("any row expands to its full text, where a double click on Stop and send starts one run", async ({
  app,
  model,
}) => {
  const longText = `Bravo ${"and so on ".repeat(60)}the end`;
  await model.addScript("Bravo", ["hang"]);
  await app.queueMessages("Alpha", longText);
  await app.getQueuedRow("Bravo").locator("summary").click();
  await expect(app.getQueuedRow("Bravo").getByText(longText)).toBeVisible();
  await getButton(app.getQueuedRow("Bravo"), "Stop and send").dblclick();

  await expect(app.getRows("user")).toHaveText(["Start the job", longText]);
  await expect(app.queuedRows).toHaveText(["Alpha"]);
  await app.waitForEmptyOutbox();
  await app.waitForEndedRuns(1);
});

test("an edited row keeps its position, and is not sent while the edit is open", async ({ app, model }) => {
  await app.queueMessages("Alpha", "Bravo", "Charlie");
  for (const [oldText, newText] of [
    ["Bravo", "Beta"],
    ["Beta", "Bee"],
  ]) {
    await getButton(app.getQueuedRow(oldText), "Edit").click();
    await app.submitText("Save", newText);
  }
  await getButton(app.getQueuedRow("Alpha"), "Edit").click();
  await app.textBox.fill("Ay");
  await app.waitForEmptyOutbox();
  await model.openGate("finish");
  await app.waitForEndedRuns(1);
  await expect(app.strip).toContainText("Waiting for an edit to end");

  await app.reloadPage();
  await expect(app.textBox).toHaveValue("Ay");
  await app.textBox.press("Enter");
  await app.waitForEndedRuns(4);
  expect(await model.getUserTexts()).toEqual(["Start the job", "Ay", "Bee", "Charlie"]);
});

test("saving an edit of a deleted row shows an error, keeps the text, and blocks nothing", async ({
  app,
  openClient,
}) => {
  await app.queueMessages("Alpha");
  await app.textBox.press("ArrowUp");
  await expect(app.textBox).toHaveValue("Alpha");
  await app.textBox.fill("Alpha, reworded");
  const secondTab = await openClient("tab", app.getSessionId());
  await expect(getButton(secondTab.queuedRows, "Cancel edit")).toBeVisible();
  await getButton(secondTab.queuedRows, "Delete").click();
  await expect(app.strip).toHaveCount(0);

  await getButton(app.composer, "Save").click();
  await expect(app.page.getByRole("alert")).toContainText("no longer waiting");
  await getButton(app.composer, "Queue").click();
  await expect(app.queuedRows).toHaveText(["Alpha, reworded"]);
});

test("Undo of a cancelled edit does not overwrite a row that was combined meanwhile", async ({ app }) => {
  await app.queueMessages("Alpha", "Bravo");
  await getButton(app.getQueuedRow("Alpha"), "Edit").click();
  await app.textBox.fill("Ay");
  await app.textBox.press("Escape");
  await getButton(app.strip, "Combine into one").click();
  await getButton(app.composer, "Undo").click();
  await expect(app.page.getByRole("alert")).toContainText("was changed elsewhere");
  await expect(app.textBox).toHaveValue("Ay");
  await expect(app.queuedRows).toHaveText(["Alpha Bravo"]);
});

test("a steer that is undelivered at Stop is returned, and runs only once it is queued", async ({ app, model }) => {
  await model.addScript("List the files", [callShell("ls")]);
  await app.submitText("Steer", "List the files");
  await expect(app.page.getByRole("region", { name: "Approval" })).toBeVisible();
  await app.submitText("Steer", "Never arrives");
  await getButton(app.composer, "Stop").click();
  await expect(app.returnedRows).toHaveText(/Never arrives.*stopped before the agent took this/);
  expect(await model.getUserTexts()).not.toContain("Never arrives");

  await getButton(app.returnedRows, "Queue").click();
  await app.waitForEndedRuns(2);
  await expect(app.getRows("user").last()).toHaveText("Never arrives");
});

test("scrolling reaches the end of a long queue", async ({ app, server }) => {
  const texts = Array.from({ length: 100 }, (_, index) => `Row ${index}`);
  for (const text of texts) await server.sendCommand(app.getSessionId(), { type: "queue", text });
  await expect(app.strip).toContainText("100 queued");
  await expect(async () => {
    await app.queuedRows.last().scrollIntoViewIfNeeded();
    expect(await app.queuedRows.count()).toBe(texts.length);
  }).toPass();
  await expect(app.queuedRows).toHaveText(texts);
});
