// Queue, Steer, Stop, and Stop and send, in a desktop viewport and a phone viewport.

import { expect, test } from "../support/fixtures.ts";
import { callReadFile } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

const FIRST_ROW = "user: Start the job";

test("a queued message waits for the run to end, then starts its own turn", async ({ app, model }) => {
  await model.addScript("Next job", [{ text: "Second answer." }]);
  await app.startRun(model);
  await app.queueMessages("Next job");
  await expect(app.queuedRows).toHaveText(["Next job"]);
  await expect(app.getRows("user")).toHaveCount(1);
  expect(await model.waitForRequests()).toHaveLength(1);

  await model.openGate("finish");
  await app.waitForEndedRuns(2);
  await expect(app.strip).toHaveCount(0);
  await app.expectOrder(model, [FIRST_ROW, "text: Working on it. Done.", "user: Next job", "text: Second answer."]);
});

test("queued messages can be edited, deleted, and irreversibly promoted to steers", async ({ app, model }) => {
  await model.addScript("Use tabs", [{ text: "Switching." }, { gate: "steered" }]);
  await model.addScript("Final wording", [{ text: "Noted." }]);
  await app.startRun(model);
  await app.queueMessages("First wording", "Never mind", "Use tabs");

  await getButton(app.getQueuedRow("First wording"), "Edit").click();
  await expect(app.textBox).toHaveValue("First wording");
  await expect(app.getQueuedRow("First wording")).toContainText("Editing");
  await app.submitText("Save", "Final wording");
  await getButton(app.getQueuedRow("Never mind"), "Delete").click();
  await getButton(app.getQueuedRow("Use tabs"), "Steer").click();

  await expect(app.queuedRows).toHaveText(["Final wording"]);
  await expect(app.getRows("steer")).toContainText("Guidance applied");
  await expect(app.getRows("steer").getByRole("button")).toHaveCount(0);
  await expect(getButton(app.page, "Undo")).toHaveCount(0);

  await model.openGate("steered");
  await app.waitForEndedRuns(2);
  const steeredOrder = [FIRST_ROW, "text: Working on it.", "steer: Use tabs", "text: Switching."];
  await app.expectOrder(model, [...steeredOrder, "user: Final wording", "text: Noted."]);
});

test("a steer splits the Worklog during the run, and keeps its position", async ({ app, model, server }) => {
  await server.createSession("Elsewhere");
  await model.addScript(
    "Use tabs",
    [{ text: "Switching." }, callReadFile("notes.txt")],
    [{ gate: "steered" }, { text: "Done." }],
  );
  await app.startRun(model);
  await app.submitText("Steer", "Use tabs");

  const liveOrder = [FIRST_ROW, "text: Working on it.", "steer: Use tabs", "text: Switching.", "tool: read_file"];
  await expect.poll(() => app.getRowOrder()).toEqual(liveOrder);
  await expect(getButton(app.composer, "Stop")).toBeVisible();
  await expect(app.page.getByText("Use tabs")).toHaveCount(1);
  await app.reloadPage();
  expect(await app.getRowOrder()).toEqual(liveOrder);

  await model.openGate("steered");
  await app.waitForEndedRuns(1);
  await expect(app.getRows("tool")).toBeHidden();
  await expect(app.getRows("steer")).toBeVisible();
  await app.expectOrder(model, [...liveOrder, "text: Done."]);
  await app.switchToSession("Elsewhere");
  await app.switchToSession("Start the job");
  expect(await app.getRowOrder()).toEqual([...liveOrder, "text: Done."]);
  await expect(app.getRows("steer")).toContainText("Guidance applied");
});

test("a queue stays with its session, and drains there while another is open", async ({ app, model, server }) => {
  const session = app.getSessionId();
  await server.createSession("Elsewhere");
  await model.addScript("Next job", [{ text: "Second answer." }]);
  await app.startRun(model);
  await app.queueMessages("Next job");

  await app.switchToSession("Elsewhere");
  await expect(app.strip).toHaveCount(0);
  await app.switchToSession("Start the job");
  await expect(app.queuedRows).toHaveText(["Next job"]);

  await app.switchToSession("Elsewhere");
  await app.textBox.fill("A draft of its own");
  await model.openGate("finish");
  await server.waitUntilIdle(session);
  expect(await app.getRowOrder()).toEqual([]);
  await expect(app.textBox).toHaveValue("A draft of its own");

  await app.switchToSession("Start the job");
  await expect(app.textBox).toHaveValue("");
  await app.expectOrder(model, [FIRST_ROW, "text: Working on it. Done.", "user: Next job", "text: Second answer."]);
});

test("Stop sends nothing, deletes nothing, and holds the queue until Resume", async ({ app, model }) => {
  await model.addScript("Next job", [{ text: "Second answer." }]);
  await app.startRun(model);
  await app.queueMessages("Next job");
  await getButton(app.composer, "Stop").click();

  await expect(app.getRows("end")).toHaveText("Stopped");
  await app.reloadPage();
  await expect(app.strip).toContainText("Held because the run was stopped");
  await expect(app.queuedRows).toHaveText(["Next job"]);
  expect(await model.waitForRequests()).toHaveLength(1);

  await getButton(app.strip, "Resume").click();
  await app.waitForEndedRuns(2);
  await app.expectOrder(model, [FIRST_ROW, "text: Working on it.", "user: Next job", "text: Second answer."]);
});

test("Stop and send starts one run, and does not send a delivered steer again", async ({ app, model }) => {
  await model.addScript("Use tabs", [{ text: "Switching." }, "hang"]);
  await model.addScript("Urgent job", [{ text: "On it." }]);
  await app.startRun(model);
  await expect(getButton(app.page, "Stop and send")).toHaveCount(0);
  await app.submitText("Steer", "Use tabs");
  await expect(app.getRows("text").last()).toHaveText("Switching.");
  await app.queueMessages("Urgent job");
  await getButton(app.strip, "Stop and send").click();

  await expect(app.getRows("end")).toHaveText(["Stopped", "Completed"]);
  expect(await model.waitForRequests()).toHaveLength(3);
  const steeredOrder = [FIRST_ROW, "text: Working on it.", "steer: Use tabs", "text: Switching."];
  await app.expectOrder(model, [...steeredOrder, "user: Urgent job", "text: On it."]);
});

test("a steer that arrives after the run ends becomes a queued row that shows the reason", async ({
  app,
  model,
  server,
  context,
}) => {
  await model.addScript("Use tabs", [{ text: "Switching." }]);
  await model.addScript("Next job", [{ text: "Second answer." }]);
  await app.startRun(model);
  // The hold keeps the late steer on the strip, where the test can assert on it.
  await app.queueMessages("Next job");
  await getButton(app.strip, "Pause").click();
  await app.waitForEmptyOutbox();

  await context.setOffline(true);
  await app.submitText("Steer", "Use tabs");
  await expect(app.pendingRows).toContainText("Not sent yet");
  await model.openGate("finish");
  await server.waitUntilIdle(app.getSessionId());
  await context.setOffline(false);

  await expect(app.queuedRows).toHaveText([/Use tabs.*Too late to steer: the run had ended/, "Next job"]);
  await expect(app.getRows("steer")).toHaveCount(0);
  await getButton(app.strip, "Resume").click();
  await app.waitForEndedRuns(3);
  const lateOrder = [FIRST_ROW, "text: Working on it. Done.", "user: Use tabs", "text: Switching."];
  await app.expectOrder(model, [...lateOrder, "user: Next job", "text: Second answer."]);
});
