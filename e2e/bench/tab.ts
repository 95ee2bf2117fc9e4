// A page in a fresh browser context, with the instruments that benchmarks read.

import type { Browser, CDPSession, Page } from "@playwright/test";
import type { Product } from "./product.ts";
import { measureDuration } from "./sampling.ts";

/** State that is injected into the page. Times are in milliseconds since the Unix epoch. */
interface Instruments {
  /** The time of the last Enter or click. */
  lastInputAt: number;
  /** For each key: the milliseconds until the frame after it was drawn. */
  keyToFrame: number[];
  longestTask: number;
  /** When each numbered word reached the DOM. */
  wordTimes: number[];
  /** Resolves when the selector matches, and the text is in the DOM. */
  waitForText(selector: string, text: string): Promise<number>;
  waitForNextFrame(): Promise<number>;
  observeWords(): void;
}

declare global {
  var instruments: Instruments;
}

function installInstruments(): void {
  const getTime = (): number => performance.timeOrigin + performance.now();
  const observerOptions = { subtree: true, childList: true, characterData: true };
  const getChangedNodes = (records: MutationRecord[]): Node[] =>
    records.flatMap((record) => (record.type === "childList" ? [...record.addedNodes] : [record.target]));
  globalThis.instruments = {
    lastInputAt: 0,
    keyToFrame: [],
    longestTask: 0,
    wordTimes: [],
    waitForText: (selector, text) =>
      new Promise((resolve) => {
        const containsText = (node: Node): boolean =>
          node.nodeName !== "SCRIPT" && (node.textContent ?? "").includes(text);
        const isTextRendered = (): boolean => [...document.querySelectorAll("p, li")].some(containsText);
        let found = isTextRendered();
        const handleMutations = (records: MutationRecord[]): void => {
          found ||= getChangedNodes(records).some(containsText) && isTextRendered();
          if (!found || !document.querySelector(selector)) return;
          observer.disconnect();
          resolve(getTime());
        };
        const observer = new MutationObserver(handleMutations);
        observer.observe(document, { ...observerOptions, attributes: true });
        handleMutations([]);
      }),
    // A task posted from an animation frame runs once that frame has been drawn.
    waitForNextFrame: () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(getTime())))),
    observeWords: () => {
      const observer = new MutationObserver((records) => {
        const seenAt = getTime();
        for (const text of getChangedNodes(records).map((node) => node.textContent ?? "")) {
          const lastWordIndex = [...text.slice(-200).matchAll(/\bw(\d+)/g)].at(-1)?.[1];
          while (instruments.wordTimes.length <= Number(lastWordIndex)) instruments.wordTimes.push(seenAt);
        }
      });
      observer.observe(document, observerOptions);
    },
  };
  const recordInput = async (event: Event): Promise<void> => {
    const eventTime = performance.timeOrigin + event.timeStamp;
    if (event instanceof KeyboardEvent && event.key !== "Enter") {
      instruments.keyToFrame.push((await instruments.waitForNextFrame()) - eventTime);
    } else if (event.isTrusted) {
      instruments.lastInputAt = eventTime;
    }
  };
  for (const type of ["keydown", "click"]) addEventListener(type, recordInput, true);
  new PerformanceObserver((tasks) => {
    instruments.longestTask = Math.max(instruments.longestTask, ...tasks.getEntries().map((task) => task.duration));
  }).observe({ type: "longtask" });
}

export class Tab {
  readonly page: Page;
  readonly devtools: CDPSession;
  readonly product: Product;

  constructor(page: Page, devtools: CDPSession, product: Product) {
    this.page = page;
    this.devtools = devtools;
    this.product = product;
  }

  static async openBlankPage(browser: Browser, product: Product): Promise<Tab> {
    const context = await browser.newContext();
    context.setDefaultTimeout(180_000);
    await context.addCookies(await product.getCookies());
    await context.addInitScript(installInstruments);
    const page = await context.newPage();
    const devtools = await context.newCDPSession(page);
    await devtools.send("Performance.enable");
    return new Tab(page, devtools, product);
  }

  /** Returns the milliseconds from the start of the navigation until the page is interactive and shows `text`. */
  async openSession(session: string, text: string): Promise<number> {
    await this.page.goto(this.product.getUrl() + this.product.getPagePath(session), { waitUntil: "commit" });
    return (await this.waitForText(text)) - (await this.page.evaluate(() => performance.timeOrigin));
  }

  waitForText(text: string): Promise<number> {
    return this.page.evaluate(([readySelector, text]) => instruments.waitForText(readySelector, text), [
      this.product.readySelector,
      text,
    ] as const);
  }

  /** Types the text, pauses as a person would, and presses the key. Returns the time of the key press. */
  async submitText(text: string, key = "Enter"): Promise<number> {
    await this.product.getTextBox(this.page).fill(text);
    await this.page.waitForTimeout(300);
    await this.page.keyboard.press(key);
    return this.readInstrument("lastInputAt");
  }

  /** Pastes `text` from the clipboard. Returns the milliseconds until the next frame is painted. */
  async pasteText(text: string): Promise<number> {
    await this.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await this.product.getTextBox(this.page).focus();
    return measureDuration(async () => {
      await this.page.keyboard.press("ControlOrMeta+v");
      await this.page.evaluate(() => instruments.waitForNextFrame());
    });
  }

  /** Returns the time of the click. It drives the mouse directly, since Playwright's `click` runs script in the page. */
  async clickButton(name: string): Promise<number> {
    // The page ignores a click on a button that has just appeared under a resting pointer.
    await this.page.mouse.move(0, 0);
    await this.page.getByRole("button", { name, exact: true }).first().hover();
    await this.page.waitForTimeout(300);
    await this.page.mouse.down();
    await this.page.waitForTimeout(60);
    await this.page.mouse.up();
    return this.readInstrument("lastInputAt");
  }

  readInstrument<K extends "lastInputAt" | "keyToFrame" | "longestTask" | "wordTimes">(
    name: K,
  ): Promise<Instruments[K]> {
    return this.page.evaluate((name) => instruments[name], name as "lastInputAt") as Promise<Instruments[K]>;
  }

  /** Returns the main thread's busy milliseconds during `operation`, and its longest task over 50 ms, or 0. */
  async measureMainThread(operation: () => Promise<unknown>): Promise<{ total: number; longest: number }> {
    const getTaskDuration = async (): Promise<number> => {
      const { metrics } = await this.devtools.send("Performance.getMetrics");
      return 1000 * (metrics.find((metric) => metric.name === "TaskDuration")?.value ?? Number.NaN);
    };
    await this.page.evaluate(() => Object.assign(instruments, { longestTask: 0 }).longestTask);
    const initialDuration = await getTaskDuration();
    await operation();
    return { total: (await getTaskDuration()) - initialDuration, longest: await this.readInstrument("longestTask") };
  }
}
