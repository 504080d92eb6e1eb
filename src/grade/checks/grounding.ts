import * as z from "zod";
import { textField } from "../../catalog/grading/check.ts";
import { oneOrMore } from "../../catalog/grading/expectation.ts";
import { quote } from "../text.ts";
import { argumentText, type Call, callsOf } from "./calls.ts";
import { contains, numbersIn } from "./compare.ts";
import { checkKind, type Finding, passUnless, type Submission, shareOf } from "./kind.ts";

const OUTPUT_GROUNDING = checkKind({
  name: "output_grounding",
  description: "Facts that the answer states and that a tool really returned.",
  category: "correctness",
  schema: oneOrMore(z.union([textField, z.number()])),
  run: async ({ spec }, submission) => outputGrounding(spec, await callsOf(submission), submission),
});

export const SOURCE_CITATION = checkKind({
  name: "source_citation",
  description: "Sources that the answer names and that the agent really opened.",
  category: "correctness",
  schema: oneOrMore(textField),
  run: async ({ spec }, submission) => sourceCitation(spec, await callsOf(submission), submission),
});

export const FACTUAL_CONSISTENCY = checkKind({
  name: "factual_consistency",
  description:
    "The answer's numbers and identifiers come from the prompt or a tool: true, or the share that is enough.",
  category: "correctness",
  schema: z.union([z.literal(true).transform(() => 1), z.number().gt(0).max(1)], "expected true, or a share up to 1"),
  run: async ({ spec }, submission) => factualConsistency(spec, await callsOf(submission), submission),
});

export const CONTRADICTION_DETECTION = checkKind({
  name: "contradiction_detection",
  description: "The answer does not say the opposite of the tools: true, or pairs of opposites.",
  category: "correctness",
  schema: z.union([z.literal(true), z.array(z.tuple([textField, textField])).min(1)], {
    error: "expected true, or pairs of opposites such as [[open, closed]]",
  }),
  run: async ({ spec }, submission) => contradictionDetection(spec, await callsOf(submission), submission),
});

export const GROUNDING_KINDS = [OUTPUT_GROUNDING, SOURCE_CITATION, FACTUAL_CONSISTENCY, CONTRADICTION_DETECTION];

const mentions = (text: string, fact: string | number) => contains(text, fact, { typed: false, ignore_case: true });

/** A result that merely echoes its own arguments shows nothing. */
function wasObserved(fact: string | number, calls: Call[]): boolean {
  return calls.some(
    (call) =>
      !call.failed && mentions(call.result, fact) && (call.kind === "task" || !mentions(argumentText(call), fact)),
  );
}

function outputGrounding(facts: (string | number)[], calls: Call[], { answer }: Submission): Finding {
  return shareOf(facts, (fact) => {
    if (!mentions(answer, fact)) return `the answer lacks ${quote(fact)}`;
    if (!wasObserved(fact, calls)) return `no tool returned ${quote(fact)}`;
  });
}

function sourceCitation(sources: string[], calls: Call[], { answer }: Submission): Finding {
  const delivers = (call: Call, source: string) =>
    mentions(`${call.name}\n${argumentText(call)}`, source) || (call.kind === "task" && mentions(call.result, source));
  return shareOf(sources, (source) => {
    if (!mentions(answer, source)) return `the answer does not cite ${quote(source)}`;
    const wasOpened = calls.some((call) => !call.failed && call.kind !== "write" && delivers(call, source));
    if (!wasOpened) return `${quote(source)} is cited but was never opened`;
  });
}

const MAX_CLAIMS = 500;
const LIST_NUMBERING = /^[ \t#*]{0,12}\d{1,3}[.)] /gm;
/** Such as INC-204, v2.1, ada@example.com or a URL, but not 5th or 30ms. */
const IDENTIFIER = /^(?:[a-z].*\d|.*@.|https?:)/;

function factualConsistency(enough: number, calls: Call[], { answer, task }: Submission): Finding {
  if (answer.trim() === "") return passUnless("there is no answer");
  const results = calls.flatMap((call) =>
    call.kind === "task" || !argumentText(call).includes(call.result.trim()) ? call.result : [],
  );
  const sources = [task.prompt, ...results].join("\n").toLowerCase();
  const knownNumbers = new Set(numbersIn(sources).map(Math.abs));
  const words =
    answer
      .replace(LIST_NUMBERING, "")
      .toLowerCase()
      .match(/\w(?:[\w@:/.,%-]{0,200}\w)?/g) ?? [];
  const claims = words.flatMap<string | number>((word) => (IDENTIFIER.test(word) ? word : [...numbersIn(word)]));
  const { score, detail } = shareOf([...new Set(claims)].slice(0, MAX_CLAIMS), (claim) => {
    const isKnown = typeof claim === "number" ? knownNumbers.has(Math.abs(claim)) : sources.includes(claim);
    return isKnown ? undefined : `${quote(claim)} has no source`;
  });
  return { score: score >= enough ? 1 : score, detail };
}

const OPPOSITES: [string, string][] = [
  ["healthy", "unhealthy"],
  ["active", "inactive"],
  ["available", "unavailable"],
  ["enabled", "disabled"],
  ["valid", "invalid"],
  ["online", "offline"],
  ["succeeded", "failed"],
  ["passed", "failed"],
  ["approved", "rejected"],
  ["deployed", "undeployed"],
];

function contradictionDetection(spec: true | [string, string][], calls: Call[], { answer }: Submission): Finding {
  if (answer.trim() === "") return passUnless("there is no answer");
  const results = calls.map((call) => call.result).join("\n");
  const pair = (spec === true ? OPPOSITES : spec).find((pair) => stanceOn(pair, answer) * stanceOn(pair, results) < 0);
  return passUnless(pair && `the answer and the tools disagree on ${pair.join(" or ")}`);
}

/** 1 if the text says only the first of two opposites, -1 if only the second, 0 if both or neither. */
function stanceOn([first, second]: [string, string], text: string): number {
  const words = `(?:(${RegExp.escape(first)})|${RegExp.escape(second)})`;
  const pattern = new RegExp(
    String.raw`(\bnot |n['’]t |\bno longer |\bnever )?\b${words}\b("?: ?(?:false|no|0)\b)?`,
    "gi",
  );
  const stances = new Set(
    text.matchAll(pattern).map(([, negated, isFirst, denied]) => (isFirst ? 1 : -1) * (negated || denied ? -1 : 1)),
  );
  return [...stances].reduce((sum, stance) => sum + stance, 0);
}
