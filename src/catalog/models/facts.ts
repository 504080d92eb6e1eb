import * as z from "zod";
import { priceField } from "./price.ts";

/** What the catalogue or a server says of a model. They are no part of its definition, and so of no digest. */
const facts = z.object({
  /** For people, such as "the server". */
  source: z.string().optional(),
  price: priceField.optional().catch(undefined),
  context_window: z.int().positive().optional().catch(undefined),
  max_output_tokens: z.int().positive().optional().catch(undefined),
  images: z.literal(false).optional().catch(undefined),
});

export type Facts = z.output<typeof facts>;

/** What a source knows. */
export interface Listing {
  /** Of the model that was asked about, if it is there. */
  facts?: Facts;
  /** Of all its models. */
  names: string[];
}

/** Keeps each value that makes sense, since servers and stored plans can hold anything. */
export function soundFacts(given: unknown): Facts {
  const entries = Object.entries(facts.safeParse(given).data ?? {});
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
