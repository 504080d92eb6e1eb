/**
 * Thinking blocks that are bound to the conversation before them, as on an account where that is enforced.
 * https://platform.claude.com/docs/en/build-with-claude/preserved-thinking/prefix-checks
 */
import { createHash } from "node:crypto";
import { isObject, type Json, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import { seal, unseal } from "../wire.ts";

const PREFIX = "Et0BCkgI";

export interface SentThinking {
  block: Json;
  /** As in `messages.1.content.0`. */
  path: string;
  /** Forged: its signature or text is not the model's. Unbound: what came before it has changed, as `reason` says. */
  state: "valid" | "forged" | "unbound";
  reason?: string;
}

/** A string is short for one text block. */
export function blocksOf(content: unknown): Json[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : objectsOf(content);
}

export function sentThinking(body: Json): SentThinking[] {
  return walk(body).sent;
}

/** The signature of a block that opens the reply to `body`. `shown` is the text that the block has. */
export function signThinking(body: Json, shown: string): string {
  const { prefix, previous } = walk(body);
  return seal(PREFIX, { ...prefix, previous, shown: shown && digest(shown) });
}

function walk(body: Json) {
  const sent: SentThinking[] = [];
  const tools = objectsOf(body.tools).filter((tool) => !tool.defer_loading);
  const prefix = { system: digest(blocksOf(body.system)), tools: digest(tools), messages: "" };
  let previous: string | undefined;
  for (const [index, { role, content }] of objectsOf(body.messages).entries()) {
    for (const [place, block] of blocksOf(content).entries()) {
      if (block.type !== "thinking" && block.type !== "redacted_thinking") {
        // Block by block, since messages of one role in a row are one turn.
        prefix.messages = digest([prefix.messages, role, block]);
        continue;
      }
      const path = `messages.${index}.content.${place}`;
      const signed = unseal(PREFIX, block.signature);
      if (!signed || (signed.shown && signed.shown !== digest(block.thinking))) {
        sent.push({ block, path, state: "forged" });
        continue;
      }
      const reason = changeSince(signed, prefix, previous);
      sent.push({ block, path, state: reason ? "unbound" : "valid", reason });
      if (!reason) previous = digest(block.signature);
    }
  }
  return { sent, prefix, previous };
}

/** The oldest blocks may be left out, so the first that is sent needs none before it. */
function changeSince(signed: Json, prefix: Json, previous: string | undefined): string | undefined {
  if (signed.system !== prefix.system) return "The `system` prompt differs from the one this block was created with.";
  if (signed.tools !== prefix.tools) return "The `tools` differ from those this block was created with.";
  if (signed.messages !== prefix.messages)
    return "An earlier message differs from the one this block was created with.";
  if (previous && signed.previous !== previous) {
    return "The `thinking` block that preceded this one when it was created is missing from this request.";
  }
  return undefined;
}

function digest(value: unknown): string {
  return createHash("sha256")
    .update(JSON.stringify(comparable(value)) ?? "")
    .digest("base64")
    .slice(0, 16);
}

/** Neither the order of keys nor `cache_control` counts. */
function comparable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(comparable);
  if (!isObject(value)) return value;
  const { cache_control: _, ...fields } = value;
  if (stringOf(value.type) === "tool_result") fields.content = blocksOf(value.content);
  return Object.keys(fields)
    .sort()
    .map((key) => [key, comparable(fields[key])]);
}

export function dropsUnbound(body: Json): boolean {
  return objectOf(objectOf(body.thinking).block_binding).prefix_mismatch_behavior === "drop_block";
}
