import { inspect } from "node:util";
import * as z from "zod";
import { textField, timeoutField } from "../../catalog/grading/check.ts";
import { Deadline } from "../../support/clock.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import { MAX_FILE_MB } from "../checks/content.ts";
import { checkKind, type Finding, passUnless, type Submission } from "../checks/kind.ts";
import { cutMiddle, decodeText } from "../text.ts";
import type { Work } from "./types.ts";

const MAX_DETAIL_LENGTH = 4000;

const score = z.union([z.boolean().transform(Number), z.number().min(0).max(1)]);
const outcome = z.union([
  score.transform((score) => ({ score, detail: "" })),
  z.strictObject({ score, detail: z.string().default("") }),
]);

/** The agent's doing, and so a failed check rather than a broken one. */
class FileTooLarge extends Error {}

const customSchema = z.strictObject({
  custom: textField,
  with: z.record(z.string(), z.json()).default({}),
  timeout: timeoutField,
});
type CustomSpec = z.output<typeof customSchema>;

export const CUSTOM = checkKind({
  name: "custom",
  description: "The name of a function that a program supplies through the library.",
  category: "correctness",
  schema: customSchema,
  isFlat: true,
  runsCode: true,
  titleOf: ({ custom }) => custom,
  run: ({ spec }, submission) => runCustomCheck(spec, submission),
});

async function runCustomCheck(spec: CustomSpec, submission: Submission): Promise<Finding> {
  const broken = (problem: string) => new UnitError("grader", `The custom check "${spec.custom}" ${problem}`);
  const supplied = submission.task.grading.custom?.[spec.custom];
  if (!supplied) throw broken("was not supplied.");

  const overdue = Promise.withResolvers<never>();
  using deadline = new Deadline(spec.timeout * 1000);
  deadline.expired.addEventListener("abort", () => overdue.reject(`it took over ${spec.timeout} s.`));
  let returned: unknown;
  try {
    returned = await Promise.race([supplied.check(workOf(spec, submission)), overdue.promise]);
  } catch (error) {
    if (error instanceof FileTooLarge) return passUnless(error.message);
    throw broken(`failed: ${cutMiddle(messageOf(error), MAX_DETAIL_LENGTH)}`);
  }
  const { data } = outcome.safeParse(returned);
  if (data) return { score: data.score, detail: cutMiddle(data.detail, MAX_DETAIL_LENGTH) };
  throw broken(
    `returned ${cutMiddle(inspect(returned), 200)}. Return true, false, a number from 0 to 1, or { score, detail }.`,
  );
}

function workOf(spec: CustomSpec, { task, answer, workspace, trajectory }: Submission): Work {
  const bytes = (path: string) => {
    const file = workspace.find(workspace.relative(path));
    if (file?.type !== "file") return undefined;
    if (file.size > MAX_FILE_MB * 2 ** 20) throw new FileTooLarge(`${path} is over ${MAX_FILE_MB} MB`);
    return workspace.read(file);
  };
  return {
    // Copies, so that a check which sorts or edits them changes no other grade.
    ...structuredClone({ task: { id: task.id, prompt: task.prompt, tags: task.tags }, options: spec.with }),
    trajectory: async () => structuredClone(await trajectory()),
    answer,
    files: () => [...workspace.walk()].flatMap(([path, { type }]) => (type === "file" ? path : [])).sort(),
    bytes,
    text(path) {
      const content = bytes(path);
      return content && decodeText(content);
    },
  };
}
