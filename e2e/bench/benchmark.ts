// The types that every benchmark uses.

import type { Browser } from "@playwright/test";
import { type BenchmarkModel, END_MARKER } from "./model.ts";
import type { Product } from "./product.ts";
import { Tab } from "./tab.ts";

/** One row of the result table. Lower is better. */
export interface Measurement {
  label: string;
  unit: "ms" | "frames" | "kB" | "MiB" | "%" | "x";
  value: number;
  target?: number;
}

/** Each benchmark gets a newly started product with no data. */
export class BenchmarkContext<P extends Product = Product> {
  readonly product: P;
  readonly model: BenchmarkModel;
  readonly #browser: Browser;

  constructor(product: P, browser: Browser) {
    this.product = product;
    this.model = product.model;
    this.#browser = browser;
  }

  openBlankTab(): Promise<Tab> {
    return Tab.openBlankPage(this.#browser, this.product);
  }

  /** Opens an idle session that has had one turn. The tab stays open until `closeTabs` or the benchmark's end. */
  async openWarmTab(session?: string): Promise<{ tab: Tab; session: string }> {
    session ??= await this.product.createSession();
    const word = `Ready${Date.now()}`;
    await this.product.runTurn(session, await this.model.registerPrompt([{ text: word }]));
    const tab = await this.openBlankTab();
    await tab.openSession(session, word);
    await tab.page.waitForTimeout(1500);
    return { tab, session };
  }

  async createShortSession(): Promise<string> {
    return this.product.createLongSession(2, END_MARKER);
  }

  async closeTabs(): Promise<void> {
    await Promise.all(this.#browser.contexts().map((browserContext) => browserContext.close()));
  }
}

export type Benchmark<P extends Product = Product> = (context: BenchmarkContext<P>) => AsyncGenerator<Measurement>;
