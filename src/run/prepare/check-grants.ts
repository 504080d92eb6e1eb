import type { Harness } from "../../catalog/harnesses/harness.ts";
import { MIN_SECRET_LENGTH, secretsOf, secretVariablesOf } from "../../catalog/models/credentials.ts";
import type { Model } from "../../catalog/models/model.ts";
import { Problems } from "../../catalog/problems.ts";
import { BRAVE_KEY_VARIABLE } from "../../catalog/tasks/tools.ts";
import { scrubberOf } from "../../gateway/providers/secrets.ts";
import {
  flagsOf,
  type Grants,
  missingForTask,
  missingGrants,
  needsSandboxJudge,
  ungrantedSource,
} from "../../plan/grants.ts";
import type { Plan } from "../../plan/plan.ts";
import { InputError, RefusedError } from "../../support/errors.ts";

/** A short value cannot be redacted. That is no harm to a setting, such as `DEBUG=1` or a region. */
const NAMES_A_SECRET =
  /secret|passw|passphrase|passcode|credential|cookie|(token|key|pass|pwd?|(^|_)(pin|otp|pat|auth))(_|$)/i;

export const NO_SANDBOX_JUDGE =
  "its verifier or a service calls a model, which takes a judge. For `matrix run`, name one as `judge:` in models.yaml, or with --judge.";

/** Refuses a plan that needs what the user has not granted, and a grant that cannot be given. */
export function checkGrants(plan: Plan): void {
  refuse([...ungrantable(plan), ...ungranted(plan), ...unreadable(plan.harnesses, plan.grants)]);
}

export function checkReadGrants(harnesses: readonly Harness[], grants: Grants): void {
  refuse(unreadable(harnesses, grants));
}

function refuse(messages: Iterable<string>): void {
  const problems = new Problems();
  for (const message of messages) problems.add(new InputError(message));
  problems.throwIfAny(RefusedError);
}

function modelWithKeyIn(variable: string, entries: readonly Model[]): Model | undefined {
  const text = process.env[variable]?.trim() ?? "";
  return entries.find((model) => {
    const secrets = secretsOf(model);
    return secretVariablesOf(model).includes(variable) || secrets.includes(text) || scrubberOf(secrets)(text) !== text;
  });
}

/** What to say, rather than to advise a grant, if one of these variables would be refused. */
export function whyNotGrantable(variables: readonly string[], entries: readonly Model[]): string | undefined {
  for (const name of variables) {
    const owner = modelWithKeyIn(name, entries);
    if (owner) {
      return `needs ${name}, but that holds the key of the model "${owner.name}", which never enters a sandbox. Move the model's key to another variable, by its api_key_env, and put a different key in ${name}.`;
    }
  }
  return undefined;
}

function* ungrantable({ grants, entries }: Plan): Iterable<string> {
  for (const name of grants.allowEnv ?? []) {
    const value = process.env[name];
    const owner = modelWithKeyIn(name, entries);
    if (owner)
      yield `--allow-env ${name}: it holds the key of the model "${owner.name}", which never enters a sandbox. Leave it out.`;
    else if (value === undefined) yield `--allow-env ${name}: it is not set. Export it, or leave it out.`;
    else if (NAMES_A_SECRET.test(name) && value.trim() && value.trim().length < MIN_SECRET_LENGTH) {
      yield `--allow-env ${name}: a secret of under ${MIN_SECRET_LENGTH} characters cannot be kept out of the results. Use a longer one or, if it is none, write it under \`env\` in the task or harness.`;
    }
  }
  if (grants.webSearch === "brave" && !process.env[BRAVE_KEY_VARIABLE]?.trim()) {
    yield `--web-search brave: ${BRAVE_KEY_VARIABLE} is not set. Export it.`;
  }
}

/** One message for each remedy, however many tasks share it. */
function* ungranted({ grants, tasks, harnesses, entries }: Plan): Iterable<string> {
  const unjudged = tasks.find((task) => !task.sandboxJudge && needsSandboxJudge(task, grants));
  if (unjudged) yield `${unjudged.source}: ${NO_SANDBOX_JUDGE}`;
  const needs = [
    ...harnesses.map((harness) => ({ source: harness.source, ...missingGrants(harness, grants) })),
    ...tasks.map((task) => ({ source: task.source, ...missingForTask(task, grants) })),
  ];
  const lacking = needs.filter((need) => flagsOf(need).length > 0);
  for (const [flags, [first, ...others]] of Map.groupBy(lacking, (need) => flagsOf(need).join(" "))) {
    const who = `${first?.source}${others.length > 0 ? ` (and ${others.length} more)` : ""}`;
    const obstacle = whyNotGrantable(first?.allowEnv ?? [], entries);
    const advice = first?.allowNetwork.length
      ? `asks for network. Grant it with ${flags}, or run without it with --sealed.`
      : `needs a variable of this host. Grant it with ${flags}.`;
    yield `${who}: ${obstacle ?? advice}`;
  }
}

function* unreadable(harnesses: readonly Harness[], grants: Grants): Iterable<string> {
  for (const harness of harnesses) {
    const source = ungrantedSource(harness, grants);
    if (source === undefined) continue;
    const flag = flagsOf({ allowRead: [source] });
    yield `${harness.source}: takes its agent from a private place. Grant it with ${flag}.`;
  }
}
