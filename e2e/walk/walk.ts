// The random steps of one walk. No step waits for its effect, so each one races with those before it.

import { callShell, type Step } from "../support/model.ts";
import { type Environment, loadPage, type Tab } from "./environment.ts";
import { Ledger } from "./ledger.ts";
import { Random } from "./random.ts";

/** The server keeps this many deleted messages, and the checker looks for deleted words there. */
const MAX_DELETE_COUNT = 10;
const SLOW_LINK_MILLIS = 120;
const TEXT_BOX = ".composer textarea";
const GUIDANCE_FIELD = ".approval input";
const LINK_FAULTS = ["slow", "stalled", "dropping all", "dropping responses"] as const;

/** What a step did, or `undefined` if the page did not offer it. */
type Description = string | undefined;

export class Walk {
  readonly environment: Environment;
  readonly ledger: Ledger;
  readonly log: string[] = [];
  readonly sessions: string[] = [];
  private readonly random: Random;
  private readonly closedGates: string[] = [];
  private tab: Tab;
  private linkFault?: (typeof LINK_FAULTS)[number];
  private isPhoneOffline = false;
  private deleteCount = 0;

  constructor(environment: Environment, seed: number) {
    this.environment = environment;
    this.ledger = new Ledger(seed);
    this.random = new Random(seed);
    this.tab = environment.tabs[0];
  }

  async createSessions() {
    const { server, model, tabs } = this.environment;
    await model.clearRequests();
    for (const title of ["First", "Second"]) this.sessions.push(await server.createSession(title));
    await Promise.all(tabs.map((tab) => this.openSession(tab, this.sessions[0])));
  }

  async takeStep() {
    let description: Description;
    while (!description) description = await this.chooseStep()();
    this.log.push(`${this.tab.name}: ${description} → ${await this.collectEvents(this.tab)}`);
  }

  private chooseStep(): () => Promise<Description> {
    return this.random.chooseWeighted([
      [22, () => this.submitWord()],
      [16, () => this.typeWord(TEXT_BOX)],
      [12, () => this.typeGuidance()],
      [2, () => this.deleteWord()],
      [3, () => this.attachFile()],
      [6, () => this.pressKey(this.random.chooseItem(["Enter", "Control+Enter", "ArrowUp", "ArrowUp", "Escape"]))],
      [6, () => this.pressControl(".composer .button:not([aria-label='Attach files'])")],
      [14, () => this.pressControl(":is(.strip, .returned, .unplaced) [aria-label=Edit]")],
      [5, () => this.pressDelete()],
      [7, () => this.pressControl(".strip header .button")],
      [7, () => this.pressControl(".strip li :is(summary, .button:not([aria-label=Delete]))")],
      [20, () => this.pressControl(":is(.cards, .turn, .unplaced) :is(.button:not([aria-label=Delete]), summary)")],
      [7, () => this.openGate()],
      [18, () => this.switchTab()],
      [3, () => this.switchSession()],
      [6, () => this.toggleLinkFault()],
      [4, () => this.togglePhoneOffline()],
      [1, () => this.reloadPage()],
      [1, () => this.killServer()],
    ]);
  }

  /** Passes the events that `tab` has recorded to the ledger, and returns their description. */
  async collectEvents({ page }: Tab): Promise<string> {
    const { events, description } = await page.evaluate(() => instrument.takeEvents());
    for (const event of events) this.ledger.recordEvent(event);
    return description;
  }

  async openSession({ page }: Tab, session: string) {
    const link = page.locator(`.sidebar a[href="/s/${session}"]`);
    await link.dispatchEvent("click");
    await link.and(page.locator("[aria-current=page]")).waitFor({ state: "attached" });
  }

  /** Restores every connection, and lets the model finish every reply. */
  async removeFaults() {
    if (this.linkFault) await this.toggleLinkFault();
    if (this.isPhoneOffline) await this.togglePhoneOffline();
    while (this.closedGates.length > 0) await this.openGate();
  }

  private async submitWord(): Promise<string> {
    const typing = await this.typeWord(TEXT_BOX);
    const key = this.random.chooseItem(["Enter", "Enter", "Control+Enter", undefined]);
    const useKey = key && this.tab.device === "desktop";
    return `${typing}, ${await (useKey ? this.pressKey(key) : this.pressControl(".verbs .button"))}`;
  }

  private async typeWord(selector: string): Promise<string> {
    const word = this.ledger.createWord("w");
    await this.scriptReply(word);
    const args = [selector, word, this.random.drawFraction()] as const;
    await this.tab.page.evaluate((args) => instrument.insertWord(...args), args);
    return `type ${word}${selector === GUIDANCE_FIELD ? " as guidance" : ""}`;
  }

  private async typeGuidance(): Promise<Description> {
    return (await this.tab.page.locator(GUIDANCE_FIELD).count()) > 0 ? this.typeWord(GUIDANCE_FIELD) : undefined;
  }

  /** Chooses what the model does when a message ends with `word`. */
  private async scriptReply(word: string) {
    const gatedReply: Step[] = [{ text: "Working." }, { gate: word }, { text: " Done." }];
    const replies = this.random.chooseWeighted<Step[][]>([
      [8, [gatedReply]],
      [4, [[callShell(`touch file${this.log.length}`)], gatedReply]],
      [1, [[{ text: "Done." }]]],
      [1, [[{ gate: word }, { status: { code: 400, body: "Refused." } }]]],
    ]);
    this.closedGates.push(word);
    await this.environment.model.addScript(word, ...replies);
  }

  private async deleteWord(): Promise<string> {
    await this.tab.page.evaluate((fraction) => instrument.deleteWord(fraction), this.random.drawFraction());
    return "delete a word";
  }

  private async attachFile(): Promise<string> {
    const name = `${this.ledger.createWord("f")}.txt`;
    const file = { name, mimeType: "text/plain", buffer: Buffer.from("Contents") };
    await this.tab.page.locator(".composer input[type=file]").setInputFiles(file);
    return `attach ${name}`;
  }

  private async pressKey(key: string): Promise<string> {
    await this.tab.page.evaluate((selector) => document.querySelector<HTMLElement>(selector)?.focus(), TEXT_BOX);
    await this.tab.page.keyboard.press(key);
    return `press ${key}`;
  }

  private async pressDelete(): Promise<Description> {
    return ++this.deleteCount < MAX_DELETE_COUNT ? this.pressControl("[aria-label=Delete]") : undefined;
  }

  private async pressControl(selector: string): Promise<Description> {
    const { page, device } = this.tab;
    const args = [selector, this.random.drawFraction()] as const;
    const clickCount = this.random.chooseItem([1, 1, 1, 1, 1, 2]);
    const position = await page.evaluate((args) => instrument.findControl(...args), args);
    if (!position) return undefined;
    if (device === "phone") await page.touchscreen.tap(...position);
    else await page.mouse.click(...position, { clickCount });
    return device === "phone" ? "tap" : `click ${clickCount}×`;
  }

  private async openGate(): Promise<Description> {
    const gate = this.closedGates.shift();
    if (gate) await this.environment.model.openGate(gate);
    return gate && `let the model finish ${gate}`;
  }

  private async switchTab(): Promise<string> {
    const previous = this.tab;
    this.tab = this.random.chooseItem(this.environment.tabs.filter((tab) => tab !== previous));
    const sibling = this.environment.tabs.find((tab) => tab !== this.tab && tab.device === this.tab.device);
    await sibling?.page.evaluate(() => instrument.setHidden(true));
    await this.tab.page.evaluate(() => instrument.setHidden(false));
    return "switch to this tab";
  }

  private async switchSession(): Promise<string> {
    // The second session is only visited, so that the tabs mostly compete in the first.
    await this.openSession(this.tab, this.sessions[1]);
    const visit = await this.random.chooseItem([() => this.typeWord(TEXT_BOX), () => this.submitWord()])();
    await this.openSession(this.tab, this.sessions[0]);
    return `visit session 1 (${visit})`;
  }

  private async toggleLinkFault(): Promise<string> {
    const { proxy } = this.environment;
    const hasDropped = this.linkFault?.startsWith("dropping");
    this.linkFault = this.linkFault ? undefined : this.random.chooseItem(LINK_FAULTS);
    proxy.delayTraffic(this.linkFault === "stalled" ? Infinity : this.linkFault === "slow" ? SLOW_LINK_MILLIS : 0);
    proxy.dropTraffic(
      this.linkFault === "dropping all" ? "all" : this.linkFault === "dropping responses" ? "responses" : "none",
    );
    if (hasDropped) proxy.closeConnections();
    return `make the desktop's link ${this.linkFault ?? "work"}`;
  }

  private async togglePhoneOffline(): Promise<string> {
    this.isPhoneOffline = !this.isPhoneOffline;
    await this.environment.phoneContext.setOffline(this.isPhoneOffline);
    return `take the phone ${this.isPhoneOffline ? "offline" : "online"}`;
  }

  /** The page unloads first, so that whatever it could not send must come back from storage. */
  private async reloadPage(): Promise<string> {
    const { page, device } = this.tab;
    const url = page.url();
    await page.goto("about:blank");
    if (device === "desktop" && this.linkFault) await this.toggleLinkFault();
    if (device === "phone" && this.isPhoneOffline) await this.togglePhoneOffline();
    await loadPage(page, url);
    return "reload with a working link";
  }

  private async killServer(): Promise<string> {
    const { server, proxy } = this.environment;
    await server.stopProcess("SIGKILL");
    await server.startProcess("--public-url", proxy.url);
    return "kill and restart the server";
  }
}
