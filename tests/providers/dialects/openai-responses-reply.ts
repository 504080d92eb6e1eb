/**
 * The replies of OpenAI's Responses, and what it stores of them.
 * Shapes: openai, Response; pydantic/pydantic-ai, cassette test_openai_responses_thinking_part_iter.
 */
import { type Json, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import type { Call } from "../conversation.ts";
import type { Answer, Incoming, Request, Written } from "../dialect.ts";
import { HEX, namedEvent, now, pieces, randomText, seal } from "../wire.ts";

export const ENCRYPTED = "gAAAAABp";

export function reasons(body: Json): boolean {
  return objectOf(body.reasoning).effort !== "none";
}

export function inputOf({ input }: Json): Json[] {
  return typeof input === "string" ? [{ role: "user", content: input }] : objectsOf(input);
}

/** With the stored conversation that the request continues, and the stored items that it refers to. */
export function wholeInput({ body, stored }: Incoming): Json[] {
  const resolve = (item: Json) =>
    item.type === "item_reference" ? objectOf(stored.get(stringOf(item.id))?.item) : item;
  return [...objectsOf(stored.get(stringOf(body.previous_response_id))?.items), ...inputOf(body).map(resolve)];
}

const newId = (kind: string) => `${kind}_${randomText(50, HEX)}`;

export function writeResponse(request: Request, answer: Answer): Written {
  const { body, stored } = request;
  const { text, calls, usage } = answer;
  const thought = answer.reasoning && reasons(body) ? reasoningItem(body, answer.reasoning) : undefined;
  const phase = text ? (calls.length > 0 ? "commentary" : "final_answer") : undefined;
  const content = [{ type: "output_text", annotations: [], logprobs: [], text }];
  const output: Json[] = [
    ...(thought ? [thought] : []),
    ...(text ? [{ id: newId("msg"), type: "message", status: "completed", content, phase, role: "assistant" }] : []),
    ...calls.map((call) => callItem(request, call)),
  ];
  const response = {
    id: newId("resp"),
    object: "response",
    created_at: now(),
    status: "completed",
    error: null,
    incomplete_details: null,
    model: body.model,
    output,
    previous_response_id: body.previous_response_id ?? null,
    reasoning: { effort: "medium", summary: null, ...objectOf(body.reasoning) },
    store: body.store ?? true,
    tools: body.tools ?? [],
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: 0 },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: usage.reasoning },
      total_tokens: usage.input + usage.output,
    },
  };
  if (response.store) {
    stored.set(response.id, { items: [...wholeInput(request), ...output] });
    for (const [index, item] of output.entries()) stored.set(stringOf(item.id), { item, next: output[index + 1]?.id });
  }
  const wanted = { encrypted_content: thought?.encrypted_content, phase };
  if (!body.stream) return { wanted, body: JSON.stringify(response) };

  const begun = { ...response, status: "in_progress", output: [], usage: null };
  const events = [
    { type: "response.created", response: begun },
    { type: "response.in_progress", response: begun },
    ...output.flatMap(itemEvents),
    { type: "response.completed", response },
  ];
  return { wanted, body: events.map((event, sequence_number) => namedEvent({ ...event, sequence_number })) };
}

/** It is encrypted unasked (openai, ResponseReasoningItem), but only summarised on request. */
function reasoningItem(body: Json, text: string) {
  const summary = objectOf(body.reasoning).summary ? [{ type: "summary_text", text }] : [];
  return { id: newId("rs"), type: "reasoning", encrypted_content: seal(ENCRYPTED, { text }, "base64url"), summary };
}

function callItem({ tools }: Request, { id, name, arguments: input }: Call): Json {
  const tool = tools.find((each) => each.name === name);
  const call = { status: "completed", call_id: id, name, namespace: tool?.namespace };
  return tool?.freeform
    ? { id: newId("ctc"), type: "custom_tool_call", input: stringOf(input.input), ...call }
    : { id: newId("fc"), type: "function_call", arguments: JSON.stringify(input), ...call };
}

function itemEvents(item: Json, output_index: number): Json[] {
  const place = { item_id: item.id, output_index };
  const stream = (kind: string, field: string, text: unknown, more: Json = {}) => [
    ...pieces(stringOf(text)).map((delta) => ({
      type: `response.${kind}.delta`,
      ...place,
      ...more,
      delta,
      obfuscation: randomText(7),
    })),
    { type: `response.${kind}.done`, ...place, ...more, [field]: text },
  ];
  const streamParts = (parts: unknown, partKind: string, textKind: string, indexField: string) =>
    objectsOf(parts).flatMap((part, index) => [
      { type: `response.${partKind}.added`, ...place, [indexField]: index, part: { ...part, text: "" } },
      ...stream(textKind, "text", part.text, { [indexField]: index }),
      { type: `response.${partKind}.done`, ...place, [indexField]: index, part },
    ]);
  const around = (blank: Json, events: Json[]) => [
    { type: "response.output_item.added", output_index, item: { ...item, ...blank } },
    ...events,
    { type: "response.output_item.done", output_index, item },
  ];
  const status = "in_progress";
  switch (item.type) {
    case "reasoning":
      // Only the finished item's encrypted content is whole: openai, ResponseReasoningItem.
      return around(
        { summary: [], encrypted_content: stringOf(item.encrypted_content).slice(0, 40) },
        streamParts(item.summary, "reasoning_summary_part", "reasoning_summary_text", "summary_index"),
      );
    case "message":
      return around({ status, content: [] }, streamParts(item.content, "content_part", "output_text", "content_index"));
    case "custom_tool_call":
      return around({ status, input: "" }, stream("custom_tool_call_input", "input", item.input));
    default:
      return around({ status, arguments: "" }, stream("function_call_arguments", "arguments", item.arguments));
  }
}
