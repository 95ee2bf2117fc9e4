// Proxies, broken connections, multiple tabs, logins, and the rendering of untrusted text.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "../support/fixtures.ts";
import { callReadFile, callShell } from "../support/model.ts";
import { listenOnLoopback } from "../support/process.ts";
import { IDLE_TIMEOUT_SECONDS, startLossyProxy, startNginx } from "../support/proxies.ts";
import { TOKEN } from "../support/server.ts";
import { getButton, SessionPage } from "../support/session-page.ts";

test.describe("behind nginx", () => {
  test.use({ ignoreHTTPSErrors: true, extraHTTPHeaders: {}, config: 'approve = "all"' });

  test("the WebSocket stays open while a tool produces no output for longer than the idle timeout", async ({
    page,
    model,
    server,
  }) => {
    await using proxy = await startNginx(server, { webSockets: true });
    const app = new SessionPage(page);
    const sockets: unknown[] = [];
    page.on("websocket", (socket) => sockets.push(socket));
    await app.openUrl(`${proxy.url}/?token=${TOKEN}`);
    await model.addScript("Wait", [callShell(`sleep ${IDLE_TIMEOUT_SECONDS + 2}`)], [{ text: "Awake." }, "hang"]);
    await app.submitText("Send", "Wait");
    await expect(app.getRows("tool")).toContainText("running");
    await expect(app.getRows("text")).toHaveText("Awake.");
    expect(sockets).toHaveLength(1);
  });

  test("the page shows an error if the proxy rejects WebSockets", async ({ page, server }) => {
    await using proxy = await startNginx(server, { webSockets: false });
    await page.goto(`${proxy.url}/?token=${TOKEN}`);
    await expect(page.getByText("WebSockets do not get through")).toBeVisible();
  });
});

test("a half-open connection is detected, and resumed with no missing or duplicate event", async ({
  page,
  model,
  server,
}) => {
  await using proxy = await startLossyProxy(server);
  const app = new SessionPage(page);
  await app.openUrl(`${proxy.url}/?token=${TOKEN}`);
  await model.addScript("Next job", [{ text: "Second answer." }]);
  await app.startRun(model);
  await app.queueMessages("Next job");

  proxy.dropTraffic("all");
  await model.openGate("finish");
  await server.waitUntilIdle(app.getSessionId());
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await expect(app.getRows("end")).toHaveCount(0);

  proxy.dropTraffic("none");
  proxy.closeConnections();
  await app.waitForEndedRuns(2);
  await expect(page.getByText("Reconnecting")).toHaveCount(0);
  await app.expectOrder(model, [
    "user: Start the job",
    "text: Working on it. Done.",
    "user: Next job",
    "text: Second answer.",
  ]);
});

test("a command whose response is lost is resent, and runs once", async ({ page, model, server }) => {
  await using proxy = await startLossyProxy(server);
  const app = new SessionPage(page);
  await app.openUrl(`${proxy.url}/?token=${TOKEN}`);
  await app.startRun(model);

  proxy.dropTraffic("responses");
  await app.submitText("Queue", "Only once");
  await expect.poll(async () => (await server.getOverview(app.getSessionId())).queue).toHaveLength(1);
  await expect(app.queuedRows).toContainText("Not sent yet");
  proxy.dropTraffic("none");
  proxy.closeConnections();
  await app.waitForEmptyOutbox();
  await expect(app.queuedRows).toHaveText(["Only once"]);
  await model.openGate("finish");
  await app.waitForEndedRuns(2);
  expect(await model.getUserTexts()).toEqual(["Start the job", "Only once"]);
});

test("eight tabs on one origin all load, and Stop works in the last", async ({ app, model, openClient }) => {
  await app.startRun(model);
  const tabs = [app];
  while (tabs.length < 8) tabs.push(await openClient("tab", app.getSessionId()));
  await getButton(tabs[7].composer, "Stop").click();
  for (const tab of tabs) await expect(tab.getRows("end")).toHaveText("Stopped");
});

test("a tab reloads when the server has another build, and keeps its draft", async ({ app }) => {
  const { promise: socket, resolve: resolveSocket } = Promise.withResolvers<{ announceNewBuild(): void }>();
  await app.page.routeWebSocket("**/api/socket", (tab) => {
    tab.connectToServer().onMessage((frame) => {
      tab.send(frame);
      const hello = String(frame);
      if (hello.startsWith('{"hello"'))
        resolveSocket({ announceNewBuild: () => tab.send(hello.replace("/assets/", "/assets/new")) });
    });
  });
  await app.reloadPage();
  await app.textBox.fill("Half a thought");
  const reloaded = app.page.waitForEvent("load");
  (await socket).announceNewBuild();
  await reloaded;
  await expect(app.textBox).toHaveValue("Half a thought");
});

test("logout notifies every tab, and the login page accepts only the correct token", async ({ app, openClient }) => {
  const secondTab = await openClient("tab", app.getSessionId());
  await app.page.getByRole("link", { name: "Settings" }).click();
  await getButton(app.page, "Log out").click();
  await expect(secondTab.page.getByRole("alert")).toContainText("You are logged out");

  const submitToken = async (token: string) => {
    await app.page.getByLabel("Access token").fill(token);
    await getButton(app.page, "Log in").click();
  };
  await submitToken("wrong");
  await expect(app.page.getByRole("alert")).toContainText("That token is wrong");
  await submitToken(TOKEN);
  await expect(app.textBox).toBeVisible();
  expect(app.page.url()).not.toContain(TOKEN);
});

test("no text from a model, a tool or a user loads anything or runs script", async ({ app, model, server }) => {
  const requestedUrls: unknown[] = [];
  const recordingServer = createServer((request, response) => response.end(`${requestedUrls.push(request.url)}`));
  const url = `http://127.0.0.1:${await listenOnLoopback(recordingServer)}`;
  const untrustedText = [
    `![inline](${url}/inline.png) ![reference][r] [link](javascript:document.title='owned')`,
    `<img src="${url}/tag.png" onerror="document.title='owned'"></script><script>document.title='owned'</script>`,
    `[r]: ${url}/reference.png`,
  ].join("\n\n");
  writeFileSync(join(server.workspace, "untrusted.md"), untrustedText);
  const chunks = untrustedText.match(/.{1,7}/gs) ?? [];
  await model.addScript("Show it", [{ pace: { per_second: 500, chunks } }, callReadFile("untrusted.md")], ["hang"]);
  await app.submitText("Send", "Show it");
  await expect(app.getRows("tool")).toBeVisible();
  await app.queueMessages(untrustedText);

  for (const afterReload of [false, true]) {
    if (afterReload) await app.reloadPage();
    await app.getRows("tool").locator("summary").click();
    await app.queuedRows.locator("summary").click();
    await expect(app.getRows("tool")).toContainText("<img src=");
    await expect(app.queuedRows.locator(".typed")).toHaveText(untrustedText);
    await expect(app.getRows("text").getByRole("link")).toHaveText([
      `Image: inline (${url}/inline.png)`,
      `Image: reference (${url}/reference.png)`,
    ]);
    await expect(app.page.locator("main :is(img, script)")).toHaveCount(0);
    await expect(app.page).toHaveTitle("Show it · Midturn");
  }
  await once(recordingServer.close(), "close");
  expect(requestedUrls).toEqual([]);
});
