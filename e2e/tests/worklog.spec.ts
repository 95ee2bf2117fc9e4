// Approvals, receipts, collapsing and outcomes.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/fixtures.ts";
import { callReadFile, callShell } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

test("typed text never answers an approval, and the card offers to deny and send it", async ({
  app,
  model,
  server,
}) => {
  const approval = app.page.getByRole("region", { name: "Approval" });
  await model.addScript("Make a file", [{ gate: "ask" }, callShell("touch made")]);
  await model.addScript("Do not", [{ text: "Left alone." }, "hang"]);
  await app.submitText("Send", "Make a file");
  await app.queueMessages("yes");
  await model.openGate("ask");
  await expect(approval).toContainText("touch made");
  await app.textBox.fill("y");
  await app.textBox.press("Enter");
  await app.submitText("Steer", "Do not");
  await expect(app.pendingRows).toContainText("Waiting for your answer to the approval");
  await expect(app.getRows("steer")).toHaveCount(0);

  await getButton(approval, "Deny and send my guidance").click();
  await expect(app.getRows("text")).toHaveText("Left alone.");
  await expect(app.getRows("tool")).toContainText("denied");
  await expect(app.queuedRows).toHaveText(["yes", "y"]);
  expect(existsSync(join(server.workspace, "made"))).toBe(false);
});

test("an edit is shown as a diff before it is allowed", async ({ app, model, server }) => {
  const edit = { name: "edit_file", arguments: { path: "notes.txt", old_text: "8080", new_text: "9090" } };
  const read = { name: "read_file", arguments: { path: "notes.txt" } };
  await model.addScript("Change the port", [{ call: read }], [{ call: edit }], [{ text: "Changed." }]);
  await app.submitText("Send", "Change the port");
  await expect(app.page.locator(".line.inserted")).toHaveText("+The port is 9090.");
  await getButton(app.page, "Allow").click();
  await app.waitForEndedRuns(1);
  expect(readFileSync(join(server.workspace, "notes.txt"), "utf8")).toContain("9090");
});

test.describe("with no approvals", () => {
  test.use({ config: 'approve = "all"' });

  test("a steer during a tool is placed after it, and the command can be terminated later", async ({
    app,
    model,
    openClient,
  }) => {
    await model.addScript("First steer", [{ text: "Waiting." }, callShell("sleep 600")]);
    await model.addScript("Second steer", [{ text: "Answer." }]);
    await app.startRun(model);
    await app.submitText("Steer", "First steer");
    await expect(app.getRows("tool")).toContainText("running");
    await app.submitText("Steer", "Second steer");
    await app.waitForEndedRuns(1);
    const leadingRows = ["user: Start the job", "text: Working on it.", "steer: First steer", "text: Waiting."];
    const order = [...leadingRows, "tool: shell", "steer: Second steer", "text: Answer."];
    await app.expectOrder(model, order);
    expect(await (await openClient("tab", app.getSessionId())).getRowOrder()).toEqual(order);

    await expect(app.page.getByText("Still running: sleep 600")).toBeVisible();
    await getButton(app.page, "End").click();
    await expect(app.page.getByText("Still running")).toHaveCount(0);
  });

  test("a job's row shows its failure and output after a later turn, and after a reload", async ({
    app,
    model,
    server,
  }) => {
    const command = "until [ -e release ]; do sleep 0.05; done; printf 'job-%s' output; exit 3";
    const call = { name: "shell", arguments: { command, background: true } };
    await model.addScript("Build it", [{ call }], [{ text: "Started." }]);
    await app.submitText("Send", "Build it");
    await app.waitForEndedRuns(1);
    await app.submitText("Send", "Another turn");
    await app.waitForEndedRuns(2);
    const row = app.getRows("tool");
    await app.page.locator(".worklog-heading").first().click();
    await expect(row).toContainText("running in the background");

    writeFileSync(join(server.workspace, "release"), "");
    await expect(row).toContainText("failed");
    await row.getByText("failed").click();
    await expect(row).toContainText("job-output");

    await app.reloadPage();
    await expect(row).toContainText("failed");
  });
});

test("a collapsed Worklog still shows each steer, its reply and the answer", async ({ app, model }) => {
  const replies = [
    [{ text: "It is 8080." }, callReadFile("notes.txt")],
    [{ text: "Checking." }, callReadFile("notes.txt")],
    [{ text: "All done." }],
  ];
  await model.addScript("Which port?", ...replies);
  await app.startRun(model);
  await app.submitText("Steer", "Which port?");
  await app.waitForEndedRuns(1);
  const visibleRows = app.page.locator("[data-kind]:visible");
  await expect(visibleRows).toContainText(["Start the job", "Which port?", "It is 8080.", "All done.", "Completed"]);
  await expect(visibleRows).toHaveCount(5);

  await app.getRows("steer").getByText("Guidance applied").click();
  await expect(app.getRows("steer").getByRole("listitem")).toContainText(["Stored", "Delivered", "Placed", "Applied"]);
  await expect(app.getRows("steer").locator("time").first()).toHaveText(/^\d\d:\d\d:\d\d$/);
  await app.page.getByRole("button", { name: /^Worked for .* · 2 tools · 1 steer$/ }).click();
  await expect(visibleRows).toHaveCount(9);
});

test("receipts are announced, and tokens are not", async ({ app, model }) => {
  await model.addScript("Use tabs", [{ text: "Switching." }, "hang"]);
  await app.startRun(model);
  await app.submitText("Steer", "Use tabs");
  const liveRegions = app.page.locator("[role=status], [role=alert], [role=log], [aria-live]");
  await expect(liveRegions.filter({ hasText: "Your steer was applied." })).toHaveCount(1);
  await expect(liveRegions.filter({ hasText: /Working on it|Switching/ })).toHaveCount(0);
});

test("a failed turn names the cause, holds the queue, and can be retried", async ({ app, model }) => {
  await model.addScript("Try this", [{ gate: "fail" }, { status: { code: 400, body: "No such thing" } }]);
  await model.addScript("Continue.", [{ text: "Fine." }]);
  await app.submitText("Send", "Try this");
  await app.queueMessages("Afterwards");
  await model.openGate("fail");
  await expect(app.getRows("end")).toContainText(/Failed.*No such thing/s);
  await expect(app.strip).toContainText("Held because the run failed");
  await getButton(app.page, "Retry").click();
  await expect(app.getRows("text")).toHaveText(["Fine.", "Noted."]);
  await expect(getButton(app.page, "Retry")).toHaveCount(0);
  await expect(app.getRows("user")).toHaveText(["Try this", "Continue.", "Afterwards"]);
});

test.describe("with a limit of one step", () => {
  test.use({ config: "max_steps = 1" });

  test("the run ends at the limit with its tool calls visible, and Continue starts another", async ({ app, model }) => {
    await model.addScript("Read it", [callReadFile("notes.txt")]);
    await app.submitText("Send", "Read it");
    await expect(app.getRows("end")).toContainText("Step limit reached");
    await expect(app.getRows("tool")).toBeVisible();
    await getButton(app.page, "Continue").click();
    await expect(app.getRows("end").last()).toHaveText("Completed");
  });
});
