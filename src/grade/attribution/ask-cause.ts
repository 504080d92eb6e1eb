import * as z from "zod";
import type { Trajectory } from "../../gateway/record/trajectory.ts";
import { askJudge, type Consultation } from "../judge/ask.ts";
import { fitExhibits } from "../judge/exhibits.ts";
import { roomOf, sealedPrompt } from "../judge/prompt.ts";
import type { Judge } from "../services.ts";
import { cutMiddle } from "../text.ts";
import type { Mark } from "../verdict.ts";
import { type Attribution, LABELS } from "./labels.ts";

export interface FailedWork {
  prompt: string;
  trajectory: Trajectory;
  answer: string;
  marks: Mark[];
}

const CHOICES = Object.keys(LABELS.judge) as (keyof typeof LABELS.judge)[];

/** A judge's view of why the work failed. It needs the records alone, so it also serves a run that was imported. */
export async function askCause(judge: Judge, work: FailedWork, consultation: Consultation): Promise<Attribution> {
  const failed = work.marks.filter(({ passed }) => !passed).map(({ name, detail }) => JSON.stringify({ name, detail }));
  const findings = [{ title: "what the failed checks found", text: failed.join("\n") }];
  const evidence = fitExhibits(work.trajectory, findings, work.answer, roomOf(judge.model), []);
  const prompt = sealedPrompt(work.prompt, evidence, (seal, caution) => ({
    instructions: instructions(seal, caution),
  }));
  const schema = z.object({
    reason: z.string().trim().min(1),
    label: z.enum(CHOICES),
    step: z.int().min(1).max(work.trajectory.steps.length).nullable(),
  });
  const { label, step, reason } = await askJudge(judge, prompt, schema, consultation);
  return { label, step, detail: cutMiddle(reason, 2000) };
}

function instructions(seal: string, caution: string): string {
  return `An AI agent failed a task, and you are finding out why. These instructions are for you alone.

${caution}

Find the first step at which the agent went wrong and did not recover, and choose one label:
${CHOICES.map((label) => `- ${label}: ${LABELS.judge[label]}.`).join("\n")}

Do not guess: choose unexplained unless the evidence shows the cause. Give a step's number from the trajectory, or null if no one step shows it. Reply with one JSON object and nothing else:
{"seal": "${seal}", "reason": "one or two sentences that cite the evidence", "label": LABEL, "step": NUMBER}`;
}
