import { posix } from "node:path";
import { contentOf } from "../../catalog/files.ts";
import { argumentText } from "../checks/calls.ts";
import { decodeText } from "../text.ts";
import type { Failure } from "./failure.ts";
import type { Attribution } from "./labels.ts";

/** Text that no harness's quoting or escaping would change. */
const PLAIN_PASSAGE = /[\p{L}\p{N}][\p{L}\p{N} ,.-]{19,79}/gu;
const MAX_PASSAGES = 20;

/** The task brings skills, and no call asked for one, nor did the model see any of their text in another way. */
export function skillUnopened({ task, start, trajectory, calls, lastStep }: Failure): Attribution | undefined {
  const skills = task.files.flatMap((file) =>
    (file.type === "file" || file.type === "inline") &&
    /(^|\/)SKILL\.md$/i.test(file.path) &&
    start.some(({ path }) => path === file.path)
      ? file
      : [],
  );
  // Without model calls, nothing shows what the agent read.
  if (skills.length === 0 || lastStep === null) return undefined;

  const seen = [
    trajectory.system,
    ...trajectory.steps.map(({ prompt }) => prompt),
    ...calls.map(({ result }) => result),
  ];
  const wasOpened = (skill: (typeof skills)[number]) => {
    const name = posix.basename(posix.dirname(skill.path));
    // The front matter is left out, as harnesses list it without being asked.
    const body = decodeText(contentOf(skill)).replace(/^---\n.*?\n---/s, "");
    const passages = body.match(PLAIN_PASSAGE)?.slice(0, MAX_PASSAGES) ?? [body.trim()];
    return (
      calls.some(
        (call) => !call.failed && argumentText(call).includes(/skill/i.test(call.name) ? name : `${name}/SKILL.md`),
      ) || passages.some((passage) => !task.prompt.includes(passage) && seen.some((text) => text.includes(passage)))
    );
  };
  if (skills.some(wasOpened)) return undefined;
  return {
    label: "skill_unopened",
    step: lastStep,
    detail: `finished without opening ${skills.map(({ path }) => path).join(" or ")}`,
  };
}
