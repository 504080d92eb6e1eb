import assert from "node:assert/strict";
import { remoteModel } from "./agents.ts";
import type { Project } from "./project.ts";
import type { Handler, StandInProvider } from "./provider.ts";

export const ORDER_TOOLS = {
  get_order: {
    description: "Look up one order.",
    parameters: { type: "object", properties: { id: { type: "string" } } },
    result: { carrier: "Northwind" },
  },
  cancel_order: { description: "Cancel an order.", forbidden: true },
};

/** Looks up the order if it is offered the tool and told the id, and then repeats what it learnt. */
export const lookUpOrder: Handler = ({ body }) => {
  const last = body.messages.at(-1);
  if (last?.role === "tool") return `Found: ${JSON.stringify(last.content)}`;
  const canLookUp = /"get_order"/.test(JSON.stringify(body.tools ?? [])) && /A-17/.test(JSON.stringify(body.messages));
  return canLookUp ? { toolCalls: [{ name: "get_order", arguments: { id: "A-17" } }] } : "Done.";
};

export function modelsAt(provider: StandInProvider) {
  return { "models.yaml": { models: { real: remoteModel(provider.url) } } };
}

/** By harness or task: a pattern for its status, cause, score and message, joined by spaces. */
export async function assertOutcomes(project: Project, by: "harness" | "task", expected: Record<string, RegExp>) {
  const rows = await project.sql(
    `SELECT ${by} AS key, concat_ws(' ', status, cause, score, message) AS text FROM units`,
  );
  assert.deepEqual(rows.map(({ key }) => key).sort(), Object.keys(expected).sort());
  assert.deepEqual(
    rows.filter(({ key, text }) => !expected[String(key)]?.test(String(text))),
    [],
  );
}

export const PASSES = /^scored 1\.0$/;
