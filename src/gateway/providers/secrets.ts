import { apiKeyOf, type Model } from "../../catalog/model.ts";

export type Scrub = (text: string) => string;

/** Shorter values are placeholders such as `EMPTY` or `ollama`, and replacing them would damage ordinary text. */
const MIN_KEY_LENGTH = 8;

/** Removes the models' keys from a text, in the spellings that a provider may echo. */
export function scrubberFor(models: readonly Model[]): Scrub {
  const keys = models.map((model) => apiKeyOf(model) ?? "").filter((key) => key.length >= MIN_KEY_LENGTH);
  const spellings = keys.flatMap((key) => {
    const quoted = JSON.stringify(key).slice(1, -1);
    return [key, quoted, quoted.replaceAll("/", "\\/"), encodeURIComponent(key)];
  });
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((clean, spelling) => clean.replaceAll(spelling, "[redacted]"), text);
}
