// The approval card, the row of a call that waits for it, and the workspace in which a message runs.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/fixtures.ts";
import { callShell } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

test("a message runs in the typed workspace, or is not sent if that is invalid", async ({ app, model, server }) => {
  const directory = join(server.workspace, "inner");
  mkdirSync(directory);
  await model.addScript("Where", [callShell("pwd")]);
  await app.textBox.fill("Where");
  await app.page.getByLabel("Workspace").fill(`${directory}-typo`);
  await getButton(app.composer, "Send").click();
  await expect(app.page.getByRole("alert")).toContainText(/Not sent.*inner-typo/);
  await expect(app.textBox).toHaveValue("Where");
  expect(await model.waitForRequests()).toEqual([]);

  await app.page.getByLabel("Workspace").fill(directory);
  await getButton(app.composer, "Send").click();
  await expect(app.page.getByRole("region", { name: "Approval" })).toContainText(directory);
  expect((await model.waitForRequests(1))[0].messages[0].text).toContain(directory);
});

for (const [width, height] of [
  [320, 568],
  [568, 320],
  [1280, 800],
]) {
  test(`a long approval is readable and answerable at ${width}x${height}`, async ({ app, model }) => {
    const command = Array.from({ length: 24 }, (_, index) => `echo line ${index}`).join("\n");
    await model.addScript("Print", [callShell(command)]);
    await app.submitText("Send", "Print");
    await app.queueMessages("Alpha", "Bravo", "Charlie");
    await app.page.setViewportSize({ width, height });
    const approval = app.page.getByRole("region", { name: "Approval" });
    const scopes = { Deny: "this request", "Allow for this session": "this exact command", Allow: "once" };
    for (const [name, scope] of Object.entries(scopes)) {
      await expect(getButton(approval, name)).toBeInViewport({ ratio: 0.99 });
      await expect(getButton(approval, name)).toHaveAccessibleDescription(scope);
    }
    await expect(getButton(app.composer, "Stop")).toBeInViewport({ ratio: 1 });
    const overflowLabel = approval.getByText("Scroll to read the rest");
    await expect(overflowLabel).toBeInViewport();
    await approval.locator(".subject").press("End");
    await expect(overflowLabel).toBeHidden();
  });
}

test("a call whose approval is open at a kill is reported as not run", async ({ app, model, server }) => {
  await model.addScript("Make", [callShell("touch made")]);
  await app.submitText("Send", "Make");
  await expect(app.getRows("tool")).toContainText("Waiting for approval");
  await server.stopProcess("SIGKILL");
  await server.startProcess();
  await expect(app.getRows("tool")).toContainText("not run");
  await app.submitText("Send", "Again");
  const request = JSON.stringify((await model.waitForRequests(2))[1].messages);
  expect(request).toContain("Not run: the run ended");
  expect(request).not.toContain("may have done part");
});

test("Deny sends the card's guidance, and Allow moves it to the draft", async ({ app, model }) => {
  await model.addScript("Remove", [callShell("rm notes.txt")]);
  await model.addScript("List instead", [callShell("ls")], [{ text: "Listed." }]);
  await app.submitText("Send", "Remove");
  const guidance = app.page.getByLabel("Guidance to send with Deny");
  await guidance.fill("List instead");
  await getButton(app.page, "Deny and send my guidance").click();
  await expect(app.getRows("tool")).toContainText(["denied", "Waiting for approval"]);
  expect(await model.getUserTexts()).toEqual(["Remove", "List instead"]);

  await guidance.fill("Never sent");
  await getButton(app.page, "Allow").click();
  await app.waitForEndedRuns(1);
  await expect(app.textBox).toHaveValue("Never sent");
});

test("guidance survives a reload, and joins the draft once if two tabs see the request close", async ({
  app,
  model,
  server,
  openClient,
}) => {
  const session = app.getSessionId();
  await model.addScript("Make", [callShell("touch made")]);
  await app.submitText("Send", "Make");
  await app.page.getByLabel("Guidance to send with Deny").fill("List instead");
  await app.reloadPage();
  const tabs = [app, await openClient("tab", session)];
  for (const { page } of tabs) await expect(page.getByLabel("Guidance to send with Deny")).toHaveValue("List instead");

  await server.sendCommand(session, { type: "stop", run: (await server.getOverview(session)).run?.id });
  for (const tab of tabs) await expect(tab.textBox).toHaveValue("List instead");
  await app.textBox.press("End");
  await app.page.keyboard.type("!");
  await expect(tabs[1].textBox).toHaveValue("List instead!");
});
