import { homedir } from "node:os";
import { resolve } from "node:path";
import { type Scrub, scrubberOf } from "../gateway/providers/secrets.ts";
import type { PlanRecord } from "../results/records.ts";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL/i;

/**
 * The site copies no setting, so this is for what reached an agent's text some other way: a provider's error that a
 * harness printed, or a variable that the user granted.
 */
export function redactorFor(plans: readonly PlanRecord[], resultsPath: string): Scrub {
  const settings = plans.flatMap(({ models }) => models.map((model) => model.settings));
  const keyNames = new Set(settings.map(({ api_key_env }) => api_key_env));
  const keys = Object.entries(process.env).flatMap(([name, value = ""]) =>
    keyNames.has(name) || SECRET_NAME.test(name) ? value.trim() : [],
  );
  const addresses = settings.flatMap(({ base_url }) =>
    typeof base_url === "string" ? [base_url.replace(/\/+$/, ""), new URL(base_url).origin] : [],
  );
  // A path of one level, such as /workspace or /root, tells nothing and is common inside sandboxes.
  const paths = [resolve(resultsPath, ".."), homedir()].filter((path) => path.split(/[\\/]/).length > 2);
  return scrubberOf([...keys, ...addresses, ...paths]);
}
