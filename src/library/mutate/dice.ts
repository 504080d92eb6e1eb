import { digestOf } from "../../support/digest.ts";

/** Choices that follow from a seed alone, on any machine. */
export class Dice {
  readonly #seed: unknown;
  #throws = 0;

  constructor(seed: unknown) {
    this.#seed = seed;
  }

  hex(length: number): string {
    return digestOf([this.#seed, this.#throws++]).slice(0, length);
  }

  /** From 0 up to, but not including, `count`. */
  below(count: number): number {
    return Number.parseInt(this.hex(10), 16) % count;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }

  /** Up to `count` different items. */
  some<Item>(items: readonly Item[], count: number): Item[] {
    const left = [...items];
    return Array.from({ length: Math.min(count, left.length) }, () =>
      left.splice(this.below(left.length), 1),
    ).flat() as Item[];
  }
}
