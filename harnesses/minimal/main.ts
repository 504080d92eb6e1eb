import { readFileSync, writeFileSync } from "node:fs";
import { solve } from "./agent.ts";

const answer = await solve(readFileSync(variable("MATRIX_PROMPT_FILE"), "utf8"), variable("MATRIX_MODEL"), {
  orient: isOn("MINIMAL_ORIENT"),
  manyTools: isOn("MINIMAL_MANY_TOOLS"),
  verify: isOn("MINIMAL_VERIFY"),
  recover: isOn("MINIMAL_RECOVER"),
  images: isOn("MATRIX_MODEL_IMAGES"),
});
writeFileSync(variable("MATRIX_ANSWER_FILE"), answer);
// Without waiting for what the agent left running.
process.exit();

function variable(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(`${name} is not set.`);
  return value;
}

/** A misspelt value would otherwise measure the wrong design without a word. */
function isOn(name: string): boolean {
  const value = process.env[name] ?? "false";
  if (!/^(true|on|yes|1|false|off|no|0)$/i.test(value)) throw new Error(`${name} is "${value}". Use true or false.`);
  return /^(true|on|yes|1)$/i.test(value);
}
