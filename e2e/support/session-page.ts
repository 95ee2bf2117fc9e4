import { expect, type Locator, type Page } from "@playwright/test";
import type { ScriptedModel } from "./model.ts";

export function getButton(scope: Page | Locator, name: string): Locator {
  return scope.getByRole("button", { name, exact: true });
}

/** The page object for a session. It locates elements by accessible role and name where they have one. */
export class SessionPage {
  readonly page: Page;
  readonly composer: Locator;
  readonly textBox: Locator;
  readonly strip: Locator;
  readonly queuedRows: Locator;
  readonly returnedRows: Locator;
  readonly pendingRows: Locator;
  readonly conversation: Locator;

  constructor(page: Page) {
    this.page = page;
    this.composer = page.getByRole("form", { name: "Composer" });
    this.textBox = this.composer.getByRole("textbox", { name: "Message" });
    this.strip = page.getByRole("region", { name: "Queue", exact: true });
    this.queuedRows = page.getByRole("list", { name: "Queued messages" }).getByRole("listitem");
    this.returnedRows = page.getByRole("list", { name: "Returned messages" }).getByRole("listitem");
    this.pendingRows = page.locator("[data-pending]");
    this.conversation = page.getByRole("region", { name: "Conversation" });
  }

  getSessionId(): string {
    return new URL(this.page.url()).pathname.replace("/s/", "");
  }

  async openUrl(url: string) {
    await this.page.goto(url);
    await this.waitForHydration();
  }

  async reloadPage() {
    await this.page.reload();
    await this.waitForHydration();
  }

  async waitForHydration() {
    await expect(this.page.locator("html")).toHaveAttribute("data-hydrated");
  }

  /** Offsets `Date.now` by `minutes`. Playwright's clock also replaces the timers, and cannot cancel an earlier one. */
  async setClockAhead(minutes: number) {
    await this.page.evaluate((minutes) => {
      Date.now = () => Math.round(performance.timeOrigin + performance.now()) + minutes * 60_000;
    }, minutes);
  }

  getRows(kind: string): Locator {
    return this.page.locator(`[data-kind="${kind}"]`);
  }

  getQueuedRow(text: string): Locator {
    return this.queuedRows.filter({ hasText: text });
  }

  async submitText(buttonName: "Send" | "Queue" | "Steer" | "Save", text: string) {
    await this.textBox.fill(text);
    await getButton(this.composer, buttonName).click();
  }

  async queueMessages(...texts: string[]) {
    for (const text of texts) await this.submitText("Queue", text);
    await this.waitForEmptyOutbox();
  }

  /** Waits until the server has acknowledged every command. */
  async waitForEmptyOutbox() {
    const getOutboxKeys = () => Object.keys(localStorage).filter((key) => key.startsWith("midturn:outbox:"));
    await expect.poll(() => this.page.evaluate(getOutboxKeys)).toEqual([]);
  }

  /** Starts a run that streams "Working on it." and then blocks at the gate "finish". */
  async startRun(model: ScriptedModel, prompt = "Start the job") {
    await model.addScript(prompt, [{ text: "Working on it." }, { gate: "finish" }, { text: " Done." }]);
    await this.submitText("Send", prompt);
    await expect(this.getRows("text").last()).toHaveText("Working on it.");
  }

  async waitForEndedRuns(runCount: number) {
    await expect(this.getRows("end")).toHaveCount(runCount);
  }

  /** Returns the session list, after opening its drawer if the viewport is narrow. */
  async openSessionList(): Promise<Locator> {
    const drawerButton = getButton(this.page, "Show sessions");
    if (await drawerButton.isVisible()) await drawerButton.click();
    return this.page.getByRole("navigation", { name: "Sessions" });
  }

  async switchToSession(title: string) {
    await (await this.openSessionList()).getByRole("link", { name: title }).click();
    await expect(this.page.getByRole("heading", { level: 1 })).toHaveText(title);
    await expect(this.page.getByText("Loading the session")).toHaveCount(0);
  }

  /** Returns the conversation's rows from top to bottom, collapsed ones included: "user: Hello", "tool: shell". */
  getRowOrder(): Promise<string[]> {
    return this.page.locator("[data-kind]").evaluateAll((rows) =>
      rows.flatMap((row) => {
        const text = row.querySelector(".typed, .markdown, .verb")?.textContent;
        return text ? [`${row.getAttribute("data-kind")}: ${text}`] : [];
      }),
    );
  }

  /** Asserts that the live page, the reloaded page and the model's last request all have the `expected` order. */
  async expectOrder(model: ScriptedModel, expected: string[]) {
    await expect.poll(() => this.getRowOrder()).toEqual(expected);
    await this.reloadPage();
    expect(await this.getRowOrder()).toEqual(expected);

    const kindByRole: Record<string, string> = { user: "user", assistant: "text", call: "tool" };
    const requestOrder = ((await model.waitForRequests()).at(-1)?.messages ?? [])
      .filter(({ role }) => role in kindByRole)
      .map(({ role, text }) => `${kindByRole[role]}: ${role === "call" ? text.split(" ")[0] : text}`);
    // The last row is the model's reply to that request.
    expect(requestOrder).toEqual(expected.slice(0, -1).map((row) => row.replace(/^steer/, "user")));
  }
}
