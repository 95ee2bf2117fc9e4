import { hash } from "node:crypto";

/** A deterministic random source: the same seed gives the same sequence. */
export class Random {
  private readonly seed: number;
  private drawCount = 0;

  constructor(seed: number) {
    this.seed = seed;
  }

  /** Returns a number in [0, 1). */
  drawFraction(): number {
    return hash("sha256", `${this.seed}:${this.drawCount++}`, "buffer").readUInt32BE() / 2 ** 32;
  }

  chooseItem<T>(items: readonly T[]): T {
    return items[Math.floor(this.drawFraction() * items.length)];
  }

  chooseWeighted<T>(items: readonly (readonly [weight: number, item: T])[]): T {
    return this.chooseItem(items.flatMap(([weight, item]) => Array<T>(weight).fill(item)));
  }
}
