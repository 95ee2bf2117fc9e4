// The page with the real Claude and Codex. Only their model is scripted.

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expectAccessible } from "../support/accessibility.ts";
import { expect, test } from "../support/fixtures.ts";
import type { ScriptedModel, Step } from "../support/model.ts";
import { getButton, type SessionPage } from "../support/session-page.ts";

test.use({ withAgents: true, contextOptions: { reducedMotion: "reduce" } });

const callTool = (name: string, input: Record<string, unknown>): Step => ({ call: { name, arguments: input } });

/** Selects the agent in a new session, and waits until it has reported its options. */
async function selectAgent(app: SessionPage, label: string) {
  await app.page.getByRole("radio", { name: label }).click();
  await expect(app.composer.getByLabel("Model", { exact: true }).and(app.page.locator(".pickers *"))).toBeAttached();
}

async function expectModelToReceive(model: ScriptedModel, text: string) {
  const getMessages = async () => JSON.stringify((await model.waitForRequests()).map(({ messages }) => messages));
  await expect.poll(async () => (await getMessages()).includes(text), `the model receives ${text}`).toBe(true);
}

test("Claude's question survives a reload, and another device can answer it", async ({ app, model, openClient }) => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }));
  const question = { question: "Which colour?", header: "Colour", multiSelect: false, options };
  const call = callTool("AskUserQuestion", { questions: [question] });
  await model.addAgentScript("Paint it", [call], [call], [{ text: "Painted." }]);
  await selectAgent(app, "Claude");
  await app.submitText("Send", "Paint it");
  await app.page.setViewportSize({ width: 320, height: 568 });
  const ownAnswer = app.page.getByLabel("Your own answer");
  await ownAnswer.fill("A shade of green");
  await app.reloadPage();
  await expect(ownAnswer).toHaveValue("A shade of green");
  await expect(getButton(app.page, "Answer")).toBeInViewport({ ratio: 1 });
  await ownAnswer.press("Enter");
  await expectModelToReceive(model, "A shade of green");

  await ownAnswer.fill("Too slow");
  await app.page.getByRole("radio", { name: "Red" }).click();
  await app.reloadPage();
  await expect(app.page.getByRole("radio", { name: "Red" })).toBeChecked();
  await expect(ownAnswer).toHaveValue("Too slow");
  const device = await openClient("device", app.getSessionId());
  await device.page.getByRole("radio", { name: "Blue" }).click();
  await getButton(device.page, "Answer").click();
  await app.waitForEndedRuns(1);
  await expect(app.getRows("request").locator(".response")).toHaveText(["A shade of green", "Blue"]);
  await expect(app.textBox).toHaveValue("Too slow");
});

test("Claude's subagent asks after its parent has completed, and Claude then reports", async ({
  app,
  model,
  server,
}) => {
  const path = join(server.workspace, "notes.txt");
  const task = { description: "Change the port", prompt: "The delegated task", subagent_type: "general-purpose" };
  await model.addAgentScript("Delegate it", [callTool("Agent", task)], [{ text: "Delegated." }]);
  await model.addAgentScript(
    task.prompt,
    [{ gate: "edit" }, callTool("Read", { file_path: path })],
    [callTool("Edit", { file_path: path, old_string: "8080", new_string: "9090" })],
    [{ text: "The port has changed." }],
  );
  await selectAgent(app, "Claude");
  await app.submitText("Send", "Delegate it");
  await expect(app.page.getByText("Still working: Change the port")).toBeVisible();
  await expect(app.page.getByRole("img", { name: "Running" })).toBeVisible();

  await model.openGate("edit");
  const approval = app.page.getByRole("region", { name: "Approval" });
  await expect(approval).toContainText(/Subagent: Change the port.*notes\.txt.*\+The port is 9090/s);
  await app.reloadPage();
  const subagent = app.page.getByRole("article").getByRole("article", { name: "Subagent Change the port" });
  await expect(subagent).toContainText("Waiting for approval");
  await getButton(approval, "Allow").click();
  await expect(app.page.getByRole("button", { name: "Started by the agent" })).toBeVisible();
  await expect(subagent).toContainText("The port has changed.");
  expect(readFileSync(path, "utf8")).toContain("9090");
});

test("Codex proposes a plan in the chosen mode, and builds it once accepted", async ({ app, model }) => {
  const steps = "1. A step\n".repeat(40);
  const proposePlan = (title: string): Step[] => [{ text: `<proposed_plan>\n# ${title}\n${steps}</proposed_plan>\n` }];
  await model.addAgentScript("Plan it", proposePlan("A long plan"));
  await model.addAgentScript("Shorter", proposePlan("A short plan"));
  await model.addAgentScript("Implement the plan", [{ text: "Built." }]);
  await selectAgent(app, "Codex");
  const pickerButton = app.composer.getByTitle("Mode and options");
  await pickerButton.click();
  await app.page.getByRole("combobox", { name: "Mode", exact: true }).selectOption({ label: "Plan" });
  await expectAccessible(app.page, "the pickers");
  await app.submitText("Send", "Plan it");

  const card = app.page.getByRole("region", { name: "Proposed plan" });
  await card.getByLabel("What to change").fill("Shorter");
  await getButton(card, "Send feedback").click();
  await expect(card.getByRole("heading", { name: "A short plan" })).toBeVisible();
  await app.page.setViewportSize({ width: 320, height: 568 });
  await expect(getButton(card, "Accept")).toBeInViewport({ ratio: 1 });
  await getButton(card, "Accept").click();
  await expect(app.page.locator("[data-role=answer]")).toHaveText("Built.");
  await expect(pickerButton).toContainText("Ask");
  await expect(app.getRows("text").filter({ hasText: "A step" })).toHaveCount(0);
});

test("a mode change is marked until the server has stored it", async ({ app, server }) => {
  await selectAgent(app, "Codex");
  const pickerButton = app.composer.getByTitle("Mode and options");
  await pickerButton.click();
  await server.stopProcess();
  await app.page.getByRole("combobox", { name: "Mode", exact: true }).selectOption({ label: "Plan" });
  await expect(app.page.getByText("Not sent yet: Mode “Plan”")).toBeVisible();
  await expect(pickerButton).toContainClass("unsent");
  await server.startProcess();
  await app.waitForEmptyOutbox();
  await app.reloadPage();
  await expect(pickerButton).toContainText("Plan");
});

test("a Codex session from a terminal is listed, continued, and resumable there", async ({ app, model, server }) => {
  await model.addAgentScript("From a terminal", [{ text: "Noted." }]);
  const options = { cwd: server.workspace, env: server.environment };
  const execution = promisify(execFile)("codex", ["exec", "--skip-git-repo-check", "From a terminal"], options);
  execution.child.stdin?.end();
  await execution;
  await selectAgent(app, "Codex");
  await app.page.getByText("Continue a session from a terminal").click();
  const entry = app.page.getByRole("button", { name: "From a terminal" });
  await expect(entry).toBeVisible();
  await expectAccessible(app.page, "terminal sessions");
  await entry.click();
  await expect.poll(() => app.getRowOrder()).toEqual(["user: From a terminal", "text: Noted."]);
  await app.submitText("Send", "And now?");
  await app.waitForEndedRuns(2);
  expect(await model.getUserTexts()).toEqual(expect.arrayContaining(["From a terminal", "And now?"]));

  await app.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await getButton(app.page, "Session options").click();
  await getButton(app.page, "Copy command").click();
  expect(await app.page.evaluate(() => navigator.clipboard.readText())).toMatch(/webshop && codex resume \S+$/);
  await expectAccessible(app.page, "the resume command");
});
