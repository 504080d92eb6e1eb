/** Tells, by their names, the variables with which a verifier or side service would call a model. */
import type { HostVariable } from "./access.ts";

const KEY = /^(\w+)_(API_KEY|AUTH_TOKEN)$/;
const ADDRESS = /^(\w+)_(BASE_URL|API_BASE|API_URL)$/;
const MODEL = /MODEL(_NAME|_ID)?$/;
/** Their clients read an address from the usual variables, whether or not the task names those. */
const READS_ADDRESS = /^(OPENAI|ANTHROPIC)$/;
/** These speak one of the gateway's protocols, but come to it only if the task asks where to go. */
const MUST_BE_POINTED = /^(OPENROUTER|LITELLM|LLM|JUDGE|EVAL|GRADER)$/;

export function roleOf({ name }: HostVariable): "key" | "address" | "model" {
  return KEY.test(name) ? "key" : ADDRESS.test(name) ? "address" : "model";
}

/** Those that the judge can fill, or nothing if no key is among them. A model's name with a default keeps it. */
export function judgeVariablesIn(asked: readonly HostVariable[] = []): HostVariable[] | undefined {
  const ownerIn = (pattern: RegExp, { name }: HostVariable) => pattern.exec(name)?.[1] ?? "";
  const addresses = asked.filter((each) =>
    [READS_ADDRESS, MUST_BE_POINTED].some((owners) => owners.test(ownerIn(ADDRESS, each))),
  );
  const keys = asked.filter((each) => {
    const owner = ownerIn(KEY, each);
    return READS_ADDRESS.test(owner) || addresses.some((address) => ownerIn(ADDRESS, address) === owner);
  });
  const models = asked.filter(({ name, required }) => required && MODEL.test(name));
  return keys.length > 0 ? [...keys, ...addresses, ...models] : undefined;
}

/** False for one whose key has a default, and which is thus written to do without. */
export function insistsOnJudge(judgeEnv: readonly HostVariable[]): boolean {
  const keys = judgeEnv.filter((each) => roleOf(each) === "key");
  return keys.length === 0 || keys.some(({ required }) => required);
}
