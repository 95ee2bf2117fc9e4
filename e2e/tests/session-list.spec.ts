// Paging and searching the session list, and the page's reaction to changes from other devices.

import { expect, test } from "../support/fixtures.ts";
import { callReadFile, callShell } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

test("Show more skips no session after archiving, and a blocked session is always listed", async ({
  app,
  model,
  server,
}) => {
  const blocked = await server.createSession("Blocked");
  await model.addScript("Go", [callShell("true")]);
  await server.sendCommand(blocked, { type: "queue", text: "Go" });
  await expect.poll(async () => (await server.getOverview(blocked)).approval).toBeTruthy();
  const ids: string[] = [];
  for (let index = 0; index < 76; index++) ids.push(await server.createSession(`Session ${index}`));
  await app.reloadPage();
  const list = await app.openSessionList();
  await expect(list.getByRole("link", { name: "Blocked" })).toHaveCount(1);

  for (const id of ids.slice(-3)) await server.callApi("PATCH", `sessions/${id}`, { archived: true });
  await getButton(list, "Show more").click();
  await expect(list.getByRole("listitem")).toHaveCount(75);
});

test("a search hit opens at its match, in an unloaded row or deep in an answer", async ({ app, model, server }) => {
  const session = await server.createSession("Long");
  const names = Array.from({ length: 70 }, (_, index) => `file${index}.txt`);
  const filler = "A paragraph.\n\n".repeat(60);
  await model.addScript("Read", ["aardvark.txt", ...names].map(callReadFile), [{ text: "The answer." }]);
  await model.addScript("Again", names.map(callReadFile), [{ text: `${filler}Über alles.\n\n${filler}` }]);
  for (const text of ["Read", "Again"]) await server.sendCommand(session, { type: "queue", text });
  await expect.poll(() => server.callApi("GET", "search?q=alles")).toHaveLength(1);

  const list = await app.openSessionList();
  for (const [query, match] of [
    ["rdvar", "aardvark.txt"],
    ["über", "Über alles."],
  ]) {
    await list.getByRole("searchbox").fill(query);
    await list.getByRole("link", { name: match }).click();
    await expect(app.conversation.getByText(match, { exact: true })).toBeInViewport();
  }
});

test("every one of 108 matches can be reached", async ({ app, server }) => {
  for (let index = 0; index < 108; index++) await server.createSession(`Match ${index}`);
  const list = await app.openSessionList();
  await list.getByRole("searchbox").fill("match");
  await expect(list.getByRole("status")).toHaveText("Matches");
  await getButton(list, "Show more").click();
  await expect(list.getByRole("listitem")).toHaveCount(108);
  await expect(getButton(list, "Show more")).toHaveCount(0);
});

test("a double click on New session creates one session", async ({ app, server }) => {
  const list = await app.openSessionList();
  await getButton(list, "New session").dblclick({ delay: 100 });
  await expect(list.getByRole("listitem")).toHaveCount(2);
  expect((await server.callApi<{ sessions: unknown[] }>("GET", "sessions")).sessions).toHaveLength(2);
});

test("a running session that another device deletes no longer shows a run", async ({ app, model, server }) => {
  await app.startRun(model);
  await server.callApi("DELETE", `sessions/${app.page.url().split("/s/")[1]}`);
  await expect(app.page.getByText("was deleted")).toBeVisible();
  await expect(getButton(app.page, "Stop")).toHaveCount(0);
  await expect(app.page.locator(".turn.live")).toHaveCount(0);
});

test("a pairing code disappears once it has been used", async ({ app, request }) => {
  const { page } = app;
  await (await app.openSessionList()).getByRole("link", { name: "Settings" }).click();
  await getButton(page, "Show a code").click();
  await request.get(await page.locator(".pairing code").innerText());
  await expect(page.locator(".pairing")).toHaveCount(0);
});
