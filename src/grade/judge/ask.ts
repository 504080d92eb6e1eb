import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type OpenAI from "openai";
import type { ChatCompletionMessageParam } from "openai/resources";
import * as z from "zod";
import { keylessEntry } from "../../catalog/models/credentials.ts";
import type { RemoteModel } from "../../catalog/models/model.ts";
import type { Usage } from "../../gateway/record/trajectory.ts";
import { writeJson } from "../../support/atomic-file.ts";
import { digestOf } from "../../support/digest.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import { parseJson } from "../../support/json.ts";
import type { Judge } from "../services.ts";
import { cutMiddle, jsonInReply } from "../text.ts";
import type { JudgePrompt } from "./prompt.ts";

const ATTEMPTS = 3;
const MAX_KEPT_REPLY = 20_000;

/** One grade for each criterion, in the rubric's order. */
export function gradesSchema(criteria: number) {
  return z
    .array(z.object({ criterion: z.int(), reason: z.string(), score: z.number().min(0).max(1) }))
    .transform((grades) => grades.toSorted((a, b) => a.criterion - b.criterion))
    .refine(
      (grades) => grades.length === criteria && grades.every((grade, index) => grade.criterion === index + 1),
      `expected one grade for each criterion from 1 to ${criteria}`,
    );
}

export type Grades = z.output<ReturnType<typeof gradesSchema>>;

export interface Consultation {
  cachePath: string;
  /** Gains one for each client that is opened, so that even a failed call's spend is known. */
  meters: (() => Usage)[];
}

/** The judge's answer to this prompt, which it is asked for only once. */
export async function askJudge<Answer>(
  { model, connect }: Judge,
  prompt: JudgePrompt,
  schema: z.ZodType<Answer>,
  { cachePath, meters }: Consultation,
): Promise<Answer> {
  const { api, base_url, params, reasoning_effort, name, headers } = keylessEntry(model);
  const key = digestOf([
    name,
    api,
    base_url,
    model.model,
    params,
    reasoning_effort,
    prompt.messages,
    ...(headers ? [headers] : []),
  ]);
  const path = join(cachePath, `${key}.json`);
  const cached = schema.safeParse(parseJson(await readFile(path, "utf8").catch(() => "")));
  if (cached.success) return cached.data;

  const { client, usage } = await connect();
  meters.push(usage);
  const answer = await askUntilValid(client, model, prompt, z.object({ seal: z.literal(prompt.seal) }).and(schema));
  await mkdir(cachePath, { recursive: true });
  await writeJson(path, answer);
  return answer;
}

async function askUntilValid<Answer>(
  client: OpenAI,
  model: RemoteModel,
  prompt: JudgePrompt,
  schema: z.ZodType<Answer>,
): Promise<Answer> {
  let correction: ChatCompletionMessageParam[] = [];
  for (let attempt = 1; ; attempt++) {
    const completion = await client.chat.completions
      .create({ model: model.model, messages: [...prompt.messages, ...correction] })
      .catch((error) => {
        throw new UnitError("judge", `The judge ${model.name} could not be asked: ${messageOf(error)}`);
      });
    const choice = completion.choices?.[0];
    const reply = choice?.message?.content ?? "";
    const wasCut = choice?.finish_reason === "length";
    // Some servers leave a model's thinking, with its draft verdicts, in the reply.
    const parsed = schema.safeParse(jsonInReply(reply.replace(/^\s*<think>.*?<\/think>/s, "")));
    if (parsed.success && !wasCut) return parsed.data;

    const problem = parsed.error && !wasCut ? z.prettifyError(parsed.error) : "It stopped at the output limit.";
    if (attempt === ATTEMPTS) {
      const remedy = wasCut ? " Raise its max_output_tokens in models.yaml." : "";
      const kept = `Its last reply:\n${cutMiddle(reply, MAX_KEPT_REPLY)}`;
      throw new UnitError(
        "judge",
        `The judge ${model.name} gave no valid verdict in ${ATTEMPTS} tries. ${problem}${remedy}\n${kept}`,
      );
    }
    correction = [
      { role: "assistant", content: cutMiddle(reply, 2000) || "(nothing)" },
      {
        role: "user",
        content: `That reply cannot be used. ${problem}\nReply with the JSON object alone, with short reasons.`,
      },
    ];
  }
}
