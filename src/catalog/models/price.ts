import * as z from "zod";

/** What Anthropic, which alone reports such writes, charges for keeping input in its cache for an hour. */
const HOUR_WRITE_TO_INPUT = 2;

const dollarsPerMillionTokens = z.number().nonnegative();

const rateFields = {
  input: dollarsPerMillionTokens,
  output: dollarsPerMillionTokens,
  cache_read: dollarsPerMillionTokens.optional(),
  cache_write: dollarsPerMillionTokens.optional(),
  cache_write_1h: dollarsPerMillionTokens.optional(),
};

export const priceField = z.strictObject({
  ...rateFields,
  /** A call with more input tokens than `above` pays these rates for all its tokens. */
  tiers: z.array(z.strictObject({ above: z.int().positive(), ...rateFields })).optional(),
});

export type Price = z.output<typeof priceField>;

export type Rates = Record<keyof typeof rateFields, number>;

/** For a call with this much input, cached or not. */
export function ratesAt(price: Price, inputTokens: number): Rates {
  const reached = price.tiers?.filter(({ above }) => inputTokens > above).sort((a, b) => a.above - b.above);
  const {
    input,
    output,
    cache_read = input,
    cache_write = input,
    cache_write_1h = input * HOUR_WRITE_TO_INPUT,
  } = reached?.at(-1) ?? price;
  return { input, output, cache_read, cache_write, cache_write_1h };
}
