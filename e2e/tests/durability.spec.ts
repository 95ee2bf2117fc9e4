// Typed text is neither lost nor duplicated across reloads, tabs, devices, restarts and clock changes.

import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "../support/fixtures.ts";
import { callReadFile } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

test("a queue survives a reload, shows on another device, and runs with no browser open", async ({
  app,
  model,
  openClient,
}) => {
  await app.startRun(model);
  await app.queueMessages("A", "B");
  await app.reloadPage();
  await expect(app.queuedRows).toHaveText(["A", "B"]);
  const phone = await openClient("device", app.getSessionId());
  await expect(phone.queuedRows).toHaveText(["A", "B"]);

  await phone.page.close();
  await app.page.close();
  await model.openGate("finish");
  await model.waitForRequests(3);
  expect(await model.getUserTexts()).toEqual(["Start the job", "A", "B"]);
});

test("a restart after SIGKILL restores every displayed row and holds the queue", async ({ app, model, server }) => {
  await model.addScript("Use tabs", [{ text: "Switching." }, callReadFile("notes.txt")], [{ text: "Halfway" }, "hang"]);
  await app.startRun(model);
  await app.submitText("Steer", "Use tabs");
  await expect(app.getRows("text").last()).toHaveText("Halfway");
  await app.queueMessages("A", "B");
  const liveOrder = await app.getRowOrder();

  await server.stopProcess("SIGKILL");
  await expect(app.page.getByText("Reconnecting")).toBeVisible();
  await expect(app.getRows("end")).toHaveCount(0);
  await server.startProcess();
  await expect(app.getRows("end")).toContainText("Ended unexpectedly");
  await expect(app.strip).toContainText("Held after a restart");
  await expect(app.queuedRows).toHaveText(["A", "B"]);
  expect(await app.getRowOrder()).toEqual(liveOrder);
  await app.reloadPage();
  expect(await app.getRowOrder()).toEqual(liveOrder);
  await expect(app.page.locator("body")).not.toContainText(/interrupt/i, { useInnerText: true });
});

test("offline commands persist after their tabs close, and are sent once and in order", async ({
  app,
  model,
  openClient,
  context,
}) => {
  const session = app.getSessionId();
  await app.startRun(model);
  const secondTab = await openClient("tab", session);
  await context.setOffline(true);
  await app.submitText("Queue", "A");
  await secondTab.submitText("Queue", "B");
  await app.submitText("Queue", "C");
  await expect(app.getQueuedRow("C")).toContainText("Not sent yet");
  await app.page.close();
  await secondTab.page.close();

  await context.setOffline(false);
  const [firstTab, lastTab] = await Promise.all([openClient("tab", session), openClient("tab", session)]);
  await expect(firstTab.queuedRows).toHaveText(["A", "B", "C"]);
  await expect(lastTab.queuedRows).toHaveText(["A", "B", "C"]);
});

test("a command older than five minutes requires confirmation before it is sent", async ({ app, model, context }) => {
  await app.startRun(model);
  const queueStaleCommand = async (text: string, minutes: number) => {
    await context.setOffline(true);
    await app.submitText("Queue", text);
    await app.setClockAhead(minutes);
    await context.setOffline(false);
    await expect(app.page.getByText("Reconnecting")).toHaveCount(0);
    await expect(app.page.getByText("Do you still mean it?")).toBeVisible();
  };

  await queueStaleCommand("Second thoughts", 6);
  await getButton(app.page, "Take back").click();
  await expect(app.textBox).toHaveValue("Second thoughts");
  await expect(app.strip).toHaveCount(0);

  await queueStaleCommand("Still meant", 12);
  await getButton(app.page, "Go ahead").click();
  await expect(app.queuedRows).toHaveText(["Still meant"]);
});

test("identical messages each start a run, and each tab shows each message once", async ({
  app,
  model,
  openClient,
}) => {
  await app.startRun(model);
  const secondTab = await openClient("tab", app.getSessionId());
  await app.queueMessages("again", "again");
  await secondTab.queueMessages("again");
  await model.openGate("finish");
  for (const tab of [app, secondTab]) {
    await tab.waitForEndedRuns(4);
    await expect(tab.getRows("user")).toHaveText(["Start the job", "again", "again", "again"]);
    await expect(tab.strip).toHaveCount(0);
  }
});

test("order does not depend on the browser's clock", async ({ app, model }) => {
  for (const [index, minutes] of [-10, 300, 0].entries()) {
    await model.addScript(`Question ${index}`, [{ text: `Answer ${index}` }]);
    await app.setClockAhead(minutes);
    await app.submitText("Send", `Question ${index}`);
    await app.waitForEndedRuns(index + 1);
  }
  await app.expectOrder(
    model,
    [0, 1, 2].flatMap((index) => [`user: Question ${index}`, `text: Answer ${index}`]),
  );
});

test("the text of a rejected command is appended to the current draft", async ({ app, model, server, context }) => {
  await app.startRun(model);
  await app.queueMessages("Old wording");
  await getButton(app.getQueuedRow("Old wording"), "Edit").click();
  await app.waitForEmptyOutbox();
  await context.setOffline(true);
  await app.submitText("Save", "New wording");
  await app.textBox.fill("Typed since");
  const [row] = (await server.getOverview(app.getSessionId())).queue;
  await server.sendCommand(app.getSessionId(), { type: "delete", message: row.id });

  await context.setOffline(false);
  await expect(app.page.getByRole("alert")).toContainText("no longer waiting");
  await expect(app.textBox).toHaveValue("Typed since\n\nNew wording");
});

test("a message that the server cannot store returns to the composer, and can be sent later", async ({
  app,
  model,
  server,
}) => {
  const database = new DatabaseSync(join(server.dataDirectory, "midturn.db"), { timeout: 30_000 });
  database.exec(
    "CREATE TRIGGER fault BEFORE INSERT ON command_results BEGIN SELECT raise(ABORT, 'the disk is full'); END",
  );
  await app.submitText("Send", "Keep me");
  await expect(app.page.getByRole("alert")).toContainText("the disk is full");
  await expect(app.textBox).toHaveValue("Keep me");

  database.exec("DROP TRIGGER fault");
  database.close();
  await getButton(app.composer, "Send").click();
  await app.waitForEndedRuns(1);
  expect(await model.getUserTexts()).toEqual(["Keep me"]);
});

test("a full localStorage rejects a message, keeps its text, and does not block Stop", async ({ app, model }) => {
  await app.startRun(model);
  await app.textBox.fill("Keep me");
  await app.page.evaluate(() => {
    for (let size = 1 << 20, index = 0; size >= 1; index++) {
      try {
        localStorage.setItem(`filler${index}`, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await app.submitText("Queue", "Keep me ".repeat(200));
  await expect(app.page.getByRole("alert")).toContainText("storage is full");
  await expect(app.textBox).toHaveValue("Keep me ".repeat(200));
  await getButton(app.composer, "Stop").click();
  await expect(app.getRows("end")).toHaveText("Stopped");
});

test("a draft synchronizes to another device, and a conflict keeps both texts", async ({
  app,
  openClient,
  context,
}) => {
  const draft = "\n</textarea><b>not markup</b> &amp;";
  await app.textBox.fill(draft);
  await app.reloadPage();
  await expect(app.textBox).toHaveValue(draft);
  const phone = await openClient("device", app.getSessionId());
  await expect(phone.textBox).toHaveValue(draft);

  await context.setOffline(true);
  await app.textBox.fill("From the desk");
  await phone.textBox.fill("From the phone");
  await expect.poll(async () => (await phone.page.request.get(phone.page.url())).text()).toContain("From the phone");
  await context.setOffline(false);
  for (const device of [app, phone]) await expect(device.textBox).toHaveValue("From the phone\n\nFrom the desk");

  await getButton(app.composer, "Send").click();
  await expect(phone.textBox).toHaveValue("");
});

test("text typed before hydration is kept", async ({ app }) => {
  const { promise: wasmUnblocked, resolve: unblockWasm } = Promise.withResolvers<void>();
  await app.page.route("**/*.wasm", (route) => wasmUnblocked.then(() => route.continue()));
  await app.page.reload({ waitUntil: "commit" });
  await app.textBox.pressSequentially("Early bird");
  await expect(app.page.locator("html")).not.toHaveAttribute("data-hydrated");
  unblockWasm();
  await app.waitForHydration();
  await app.page.keyboard.type("!");
  await app.page.keyboard.press("Enter");
  await expect(app.getRows("user")).toHaveText("Early bird!");
});
