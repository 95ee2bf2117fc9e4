// Actions on a connection that drops all traffic.

import { test as base, expect } from "../support/fixtures.ts";
import { callShell } from "../support/model.ts";
import { type LossyProxy, startLossyProxy } from "../support/proxies.ts";
import { TOKEN } from "../support/server.ts";
import { getButton, SessionPage } from "../support/session-page.ts";

const test = base.extend<{ lossyProxy: LossyProxy }>({
  lossyProxy: async ({ server }, use) => {
    await using lossyProxy = await startLossyProxy(server);
    await use(lossyProxy);
  },
  app: async ({ page, lossyProxy }, use) => {
    const app = new SessionPage(page);
    await app.openUrl(`${lossyProxy.url}/?token=${TOKEN}`);
    await use(app);
  },
});

test("Delete, Save, Stop and Restart are marked as unsent, and named when late", async ({
  app,
  model,
  lossyProxy,
  server,
}) => {
  await app.startRun(model);
  await app.queueMessages("Alpha", "Bravo");
  lossyProxy.dropTraffic("all");
  await getButton(app.getQueuedRow("Alpha"), "Delete").click();
  await getButton(app.getQueuedRow("Bravo"), "Edit").click();
  await app.submitText("Save", "Beta");
  await expect(app.getQueuedRow("Beta")).toContainText("Not sent yet");
  await getButton(app.composer, "Stop").click();
  await expect(app.page.locator(".activity")).toHaveText("In progress");
  await getButton(app.page, "Restart the agent").click();
  const actions = ["Delete “Alpha”", "Save the edit of “Bravo”", "Stop", "Restart the agent"];
  await expect(app.page.getByText(`Not sent yet: ${actions.join(", ")}.`)).toBeVisible();

  await model.openGate("finish");
  await model.waitForRequests(3);
  await server.waitUntilIdle(app.getSessionId());
  lossyProxy.dropTraffic("none");
  lossyProxy.closeConnections();
  await app.waitForEmptyOutbox();
  for (const action of actions) await expect(app.page.getByRole("alert")).toContainText(`${action} came too late.`);
  await expect(app.page.getByText(/Not sent yet|Removed one message/)).toHaveCount(0);
  await expect(app.textBox).toHaveValue("Beta");
});

test("an edit that was saved offline does not overwrite another device's change", async ({
  app,
  model,
  lossyProxy,
  server,
}) => {
  await app.startRun(model);
  await app.queueMessages("Alpha", "Bravo");
  lossyProxy.dropTraffic("all");
  await getButton(app.getQueuedRow("Alpha"), "Edit").click();
  await app.submitText("Save", "Ay");
  const session = app.getSessionId();
  const messages = (await server.getOverview(session)).queue.map(({ id }) => id);
  await server.sendCommand(session, { type: "combine", messages });
  lossyProxy.dropTraffic("none");
  lossyProxy.closeConnections();
  await expect(app.page.getByRole("alert")).toContainText("was changed elsewhere");
  await expect(app.textBox).toHaveValue("Ay");
  await expect(app.queuedRows).toHaveText(["Alpha Bravo"]);
});

for (const isLate of [false, true]) {
  test(`Allow is marked as unsent, and then ${isLate ? "named as late" : "takes effect"}`, async ({
    app,
    model,
    lossyProxy,
    server,
  }) => {
    await model.addScript("Make", [callShell("touch made")], [{ text: "Done." }]);
    await app.submitText("Send", "Make");
    await expect(app.getRows("tool")).toContainText("Waiting for approval");
    lossyProxy.dropTraffic("all");
    await getButton(app.page, "Allow").click();
    await expect(app.page.getByText("Not sent yet: Allow “touch made”.")).toBeVisible();
    await expect(app.getRows("tool")).toContainText("Waiting for approval");

    const session = app.getSessionId();
    if (isLate) await server.sendCommand(session, { type: "stop", run: (await server.getOverview(session)).run?.id });
    lossyProxy.dropTraffic("none");
    lossyProxy.closeConnections();
    await app.waitForEmptyOutbox();
    await app.waitForEndedRuns(1);
    if (isLate) await expect(app.page.getByRole("alert")).toContainText("Allow “touch made” came too late.");
    await expect(app.page.getByRole("alert")).toHaveCount(isLate ? 1 : 0);
  });
}
