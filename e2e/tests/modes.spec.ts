// The built-in agent's modes, questions, plans, sandbox and grants.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { callShell, type Step } from "../support/model.ts";
import { getButton, type SessionPage } from "../support/session-page.ts";

const callTool = (name: string, args: Record<string, unknown>): Step => ({ call: { name, arguments: args } });
const getCard = (app: SessionPage, name: string): Locator => app.page.getByRole("region", { name, exact: true });

async function selectMode(app: SessionPage, label: string): Promise<void> {
  await app.composer.getByTitle("Mode and options").click();
  const picker = app.page.getByRole("combobox", { name: "Mode", exact: true });
  await expect(picker.getByRole("option")).toHaveText(["Plan", "Ask", "Auto", "Full access"]);
  await picker.selectOption({ label });
  await app.page.keyboard.press("Escape");
}

test("in Plan the agent asks a question and proposes a plan, whose acceptance selects Ask", async ({ app, model }) => {
  await model.addScript(
    "Design",
    [callTool("ask_user", { questions: [{ text: "Which store?", choices: ["SQLite", "Files"] }] })],
    [callTool("propose_plan", { plan: "## Add a table" })],
    [callShell("touch made")],
  );
  await selectMode(app, "Plan");
  await app.submitText("Send", "Design");
  await getCard(app, "Question").getByText("SQLite").click();
  await getButton(app.page, "Answer").click();
  await expect(getCard(app, "Proposed plan").getByRole("heading", { name: "Add a table" })).toBeVisible();
  await getButton(app.page, "Accept").click();

  await expect(getCard(app, "Approval")).toContainText("touch made");
  await expect(app.composer.getByTitle("Mode and options")).toContainText("Ask");
  await expect(app.getRows("request").locator(".response")).toHaveText(["SQLite", "Accepted"]);
  expect(JSON.stringify((await model.waitForRequests(3))[2].messages)).toContain("The user answered: SQLite");
});

test("in Auto only a blocked command asks, and it can be allowed outside the sandbox", async ({
  app,
  model,
  server,
}) => {
  await model.addScript("Build", [callShell("touch inside")], [callShell("touch ../a")], [callShell("touch ../b")]);
  await selectMode(app, "Auto");
  await app.submitText("Send", "Build");
  const card = getCard(app, "Approval");
  await expect(card).toContainText(/The sandbox blocked a write to \S+\/a, which is outside the workspace/);
  await getButton(card, "Deny").click();
  await expect(card).toContainText("touch ../b");
  const blockedRow = app.getRows("tool").filter({ hasText: "blocked by the sandbox" });
  await blockedRow.getByText("blocked by the sandbox").click();
  await expect(blockedRow).toContainText(/The sandbox blocked a write to \S+\/a,/);
  await getButton(card, "Allow").click();
  await app.waitForEndedRuns(1);

  const paths = ["inside", "../a", "../b"].map((name) => join(server.workspace, name));
  expect(paths.map((path) => existsSync(path))).toEqual([true, false, true]);
});

test("prefixes are allowed for the session or the project, listed and revoked", async ({ app, model }) => {
  const scripts = ["mkdir a", "ls a", "mkdir b && ls b"];
  await model.addScript("Prepare", ...scripts.map((script) => [callShell(script)]));
  await app.page.setViewportSize({ width: 320, height: 568 });
  await app.submitText("Send", "Prepare");
  for (const [name, prefix] of [
    ["Allow for this session", "mkdir"],
    ["Allow in this project", "ls"],
  ]) {
    await expect(getButton(app.page, name)).toHaveAccessibleDescription(`commands that start with ${prefix}`);
    await expect(getButton(app.page, name)).toBeInViewport({ ratio: 0.99 });
    await getButton(app.page, name).click();
  }
  await app.waitForEndedRuns(1);

  await getButton(app.page.getByRole("main"), "Session options").click();
  const grants = getCard(app, "Allowed without asking").getByRole("group");
  await expect(grants).toHaveText([/mkdir.*in this session/, /ls.*in this project/]);
  await getButton(grants.last(), "Revoke").click();
  await expect(grants).toHaveText([/mkdir/]);
  await app.page.keyboard.press("Escape");
  await model.addScript("Again", [callShell("mkdir c")], [callShell("ls c")]);
  await app.submitText("Send", "Again");
  await expect(getCard(app, "Approval")).toContainText("ls c");
});
