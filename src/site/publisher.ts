import { homedir } from "node:os";
import { resolve } from "node:path";
import { secretVariablesOf } from "../catalog/models/credentials.ts";
import type { Model } from "../catalog/models/model.ts";
import { type Scrub, scrubberOf } from "../gateway/providers/secrets.ts";
import { cutMiddle } from "../grade/text.ts";
import type { ModelEntry } from "../results/records.ts";
import type { TextName } from "./data.ts";

const MAX_CHARACTERS = 10_000;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL/i;

/** The only ways by which an agent's or a task's text gets into the site. */
export interface Publisher {
  /** Redacts, and then cuts. */
  clean(text: string): string;
  redact: Scrub;
  /** Gives a file of its own to a text that is already redacted. */
  store(text: string): TextName;
}

export function publisherOf(models: readonly ModelEntry[], resultsPath: string, store: Publisher["store"]): Publisher {
  const redact = scrubberOf(secretsOf(models, resultsPath));
  return { redact, store, clean: (text) => cutMiddle(redact(text), MAX_CHARACTERS) };
}

/** The site copies no setting, so this is for what reached an agent some other way, such as in a provider's error. */
function secretsOf(models: readonly ModelEntry[], resultsPath: string): string[] {
  const keyNames = new Set(models.flatMap(({ settings }) => secretVariablesOf(settings as Model)));
  const keys = Object.entries(process.env).flatMap(([name, value = ""]) =>
    keyNames.has(name) || SECRET_NAME.test(name) ? value.trim() : [],
  );
  const addresses = models.flatMap(({ settings: { base_url } }) =>
    typeof base_url === "string" ? [base_url.replace(/\/+$/, ""), URL.parse(base_url)?.origin ?? ""] : [],
  );
  // A path of one level, such as /workspace or /root, tells nothing and is common inside sandboxes.
  const paths = [resolve(resultsPath, ".."), homedir()].filter((path) => path.split(/[\\/]/).length > 2);
  return [...keys, ...addresses, ...paths];
}
