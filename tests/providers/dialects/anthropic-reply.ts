/** The replies of Anthropic's Messages. Shapes: @anthropic-ai/sdk, BetaMessage and BetaRawMessageStreamEvent. */
import { type Json, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import type { Answer, Incoming, Written } from "../dialect.ts";
import type { Usage } from "../tokens.ts";
import { namedEvent, pieces, randomText } from "../wire.ts";
import { blocksOf, sentThinking, signThinking } from "./anthropic-thinking.ts";

export const BINDING_BETA = "thinking-binding-controls-2026-08-01";

export function hasBeta({ headers }: Incoming, beta: string): boolean {
  return stringOf(headers["anthropic-beta"])
    .split(/\s*,\s*/)
    .includes(beta);
}

/** The `cache_control` of each block or tool that has one. */
export function cacheMarks(body: Json): Json[] {
  const blocks = [body.system, ...objectsOf(body.messages).map(({ content }) => content)].flatMap(blocksOf);
  const marked = [...objectsOf(body.tools), ...blocks, ...blocks.flatMap(({ content }) => objectsOf(content))];
  return objectsOf(marked.map(({ cache_control }) => cache_control));
}

export function writeMessage(request: Incoming, { reasoning, text, calls, usage }: Answer): Written {
  const { body } = request;
  // Unless it is asked for, the text is left out: anthropics/skills, claude-api/shared/model-migration.md.
  const thinking = objectOf(body.thinking).display === "summarized" ? reasoning : "";
  const signature = reasoning ? signThinking(body, thinking) : undefined;
  const content: Json[] = [
    ...(signature ? [{ type: "thinking", thinking, signature }] : []),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map(({ id, name, arguments: input }) => ({
      type: "tool_use",
      id,
      name,
      input,
      caller: { type: "direct" },
    })),
  ];
  const dropped = sentThinking(body)
    .filter(({ state }) => state === "unbound")
    .map(({ path }) => ({ type: "thinking_dropped", path, reason: "prefix_binding_mismatch" }));
  const ending = { stop_reason: calls.length > 0 ? "tool_use" : "end_turn", stop_sequence: null, stop_details: null };
  const { cache_creation, ...input } = inputCounts(body, usage);
  const output = { output_tokens: usage.output, output_tokens_details: { thinking_tokens: usage.reasoning } };
  const opening = { ...input, cache_creation, service_tier: "standard", inference_geo: "global" };
  const message = {
    model: body.model,
    id: `msg_01${randomText(22)}`,
    type: "message",
    role: "assistant",
    content,
    ...ending,
    usage: { ...opening, ...output },
    input_transformations: hasBeta(request, BINDING_BETA) ? dropped : undefined,
  };
  if (!body.stream) return { wanted: { signature }, body: JSON.stringify(message) };

  const events = [
    {
      type: "message_start",
      message: { ...message, content: [], stop_reason: null, usage: { ...opening, output_tokens: 1 } },
    },
    ...content.flatMap(blockEvents),
    { type: "message_delta", delta: ending, usage: { ...input, ...output } },
    { type: "message_stop" },
  ];
  return { wanted: { signature }, body: events.toSpliced(2, 0, { type: "ping" }).map(namedEvent) };
}

/** `input_tokens` is only what was neither read from the cache nor written to it, and nothing is cached unasked. */
function inputCounts(body: Json, usage: Usage) {
  const marks = [...cacheMarks(body), ...objectsOf([body.cache_control])];
  const read = marks.length > 0 ? usage.cached : 0;
  const written = marks.length > 0 ? Math.max(0, usage.input - read - 2) : 0;
  const forAnHour = marks.at(-1)?.ttl === "1h" ? written : 0;
  return {
    input_tokens: usage.input - read - written,
    cache_creation_input_tokens: written,
    cache_read_input_tokens: read,
    cache_creation: { ephemeral_5m_input_tokens: written - forAnHour, ephemeral_1h_input_tokens: forAnHour },
  };
}

function blockEvents(block: Json, index: number): Json[] {
  const around = (blank: Json, deltas: Json[]) => [
    { type: "content_block_start", index, content_block: { ...block, ...blank } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const deltas = (type: string, field: string, text: unknown) =>
    pieces(stringOf(text)).map((piece) => ({ type, [field]: piece }));
  switch (block.type) {
    case "thinking":
      return around({ thinking: "", signature: "" }, [
        ...deltas("thinking_delta", "thinking", block.thinking),
        { type: "signature_delta", signature: block.signature },
      ]);
    case "text":
      return around({ text: "" }, deltas("text_delta", "text", block.text));
    default:
      return around({ input: {} }, [
        { type: "input_json_delta", partial_json: "" },
        ...deltas("input_json_delta", "partial_json", JSON.stringify(block.input)),
      ]);
  }
}
