import assert from "node:assert/strict";
import { test } from "node:test";
import { converse, TWO_STEPS } from "./clients.ts";
import { DIALECTS, type DialectName, rulesOf, startDialect } from "./index.ts";
import { type Edits, resend } from "./requests.ts";

const LONG_ID = "x".repeat(65);
const USER = { role: "user", content: "Go on." };
const IMAGE = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
const MARKED = { type: "text", text: "Note.", cache_control: { type: "ephemeral" } };
const DECLARATION = "tools.0.functionDeclarations.0";

/** A Chat request's messages are the system's, the user's, the assistant's with two calls, and their results. */
const withId = (id: string) => ({ "messages.2.tool_calls.0.id": id, "messages.3.tool_call_id": id });
const PAIRING = {
  "stray-result": [{ "messages.5": { role: "tool", tool_call_id: "abcdefghi", content: "More." } }],
  "unanswered-call": [{ "messages.4": undefined }],
};

/** For each rule, the edits that each break it in the second request of the conversation. */
const BREAKING: Record<DialectName, Record<string, Edits[]>> = {
  "openai-chat": {
    "unknown-field": [{ enable_thinking: true }],
    "max-tokens-name": [{ max_tokens: 100 }],
    effort: [{ reasoning_effort: "minimal" }, { reasoning_effort: null }],
    "tools-with-reasoning": [{ reasoning_effort: "low" }],
    "sampling-with-reasoning": [{ tools: undefined, reasoning_effort: "low", temperature: 0 }],
    "choice-without-tools": [{ tools: undefined, tool_choice: "auto" }],
    "tool-name": [{ "tools.0.function.name": "a.b" }],
    "strict-schema": [{ "tools.0.function.strict": true }],
    "top-level-union": [{ "tools.0.function.parameters.anyOf": [] }],
    "part-type": [{ "messages.2.content": [{ type: "thinking", thinking: [] }] }],
    "image-role": [{ "messages.3.content": [IMAGE] }],
    "empty-calls": [{ "messages.2.tool_calls": [] }],
    "call-id": [withId(LONG_ID)],
    ...PAIRING,
  },
  // The input is the user's message, reasoning, a message, two calls and their results.
  "openai-responses": {
    "unknown-field": [{ max_tokens: 100 }, { "input.0.content.0.cache_control": {} }, { "input.3.extra_content": {} }],
    "output-limit": [{ max_output_tokens: 15 }],
    effort: [{ "reasoning.effort": "minimal" }],
    "sampling-with-reasoning": [{ temperature: 0 }, { top_p: 0.5 }],
    "tool-name": [{ "tools.0.name": "a b" }],
    "strict-schema": [{ "tools.0.strict": true }],
    "part-type": [{ "input.2.content.0": { type: "input_text", text: "Hello." } }],
    "call-id": [{ "input.3.call_id": LONG_ID, "input.5.call_id": LONG_ID }],
    "previous-response": [{ previous_response_id: "resp_1" }],
    "item-not-stored": [{ "input.1.encrypted_content": null }, { "input.2": { type: "item_reference", id: "msg_1" } }],
    "encrypted-content": [{ "input.1.encrypted_content": "gAAAAABpAAAA" }],
    "stray-result": [{ "input.4": undefined }],
    "unanswered-call": [{ "input.6": undefined }],
  },
  // The assistant's blocks are thinking, text and two calls.
  anthropic: {
    version: [{ "headers.anthropic-version": undefined }],
    "unknown-field": [{ store: false }, { context_management: {} }, { "messages.1.content.0.cache_control": {} }],
    "output-limit": [{ max_tokens: undefined }, { max_tokens: 128_001 }],
    sampling: [{ temperature: 1 }, { "headers.anthropic-version": "2023-06-01", temperature: 0 }],
    "thinking-type": [{ thinking: { type: "disabled" } }, { thinking: { type: "enabled", budget_tokens: 1024 } }],
    effort: [{ output_config: { effort: "none" } }],
    "binding-beta": [{ "thinking.block_binding": { prefix_mismatch_behavior: "drop_block" } }],
    "forced-choice": [{ tool_choice: { type: "any" } }],
    "tool-name": [{ "tools.0.name": "a.b" }],
    "tool-schema": [{ "tools.0.input_schema": {} }],
    "cache-marks": [{ system: Array(5).fill(MARKED) }],
    "system-place": [{ "messages.0.role": "system" }],
    prefill: [{ "messages.3": { role: "assistant", content: "So" } }],
    "empty-text": [{ "messages.1.content.1.text": "" }],
    "image-type": [{ "messages.0.content.1.source.media_type": "image/bmp" }],
    "call-id": [{ "messages.1.content.2.id": "a|b", "messages.2.content.0.tool_use_id": "a|b" }],
    "unanswered-call": [
      { "messages.2.content.1": undefined },
      { "messages.2.content.0": { type: "text", text: "First." } },
    ],
    "stray-result": [{ "messages.1.content.3": undefined }],
    "thinking-signature": [{ "messages.1.content.0.signature": "" }, { "messages.1.content.0.thinking": "Other." }],
    "thinking-binding": [
      { system: "Be long." },
      { "tools.0.description": "Runs." },
      { "messages.0.content.0.text": "Add." },
    ],
  },
  // The model's parts are a thought, text and two calls.
  gemini: {
    "unknown-field": [
      { [`${DECLARATION}.parameters.additionalProperties`]: false },
      { [`${DECLARATION}.parameters.properties.command.type`]: ["string", "null"] },
      { "contents.2.parts.0.functionResponse.response": "text" },
      { "generationConfig.max_tokens": 100 },
    ],
    penalties: [{ "generationConfig.frequencyPenalty": 0.5 }],
    "tool-name": [{ [`${DECLARATION}.name`]: "1st" }],
    "two-schemas": [{ [`${DECLARATION}.parametersJsonSchema`]: { type: "object" } }],
    "array-items": [{ [`${DECLARATION}.parameters.properties.command.type`]: "ARRAY" }],
    role: [{ "contents.1.role": "assistant" }],
    "response-name": [{ "contents.2.parts.0.functionResponse.name": undefined }],
    "call-place": [{ "contents.0": undefined }],
    "unanswered-call": [{ "contents.2.parts.1": undefined }],
    "stray-result": [{ "contents.1": undefined }],
    "missing-signature": [{ "contents.1.parts.2.thoughtSignature": undefined }],
    "corrupted-signature": [{ "contents.1.parts.2.thoughtSignature": "AAAA" }],
  },
  "gemini-openai": {
    "unknown-field": [{ store: false }, { prompt_cache_key: "key" }],
    "tool-name": [{ "tools.0.function.name": "1st" }],
    "unanswered-call": PAIRING["unanswered-call"],
    "missing-signature": [{ "messages.2.tool_calls.0.extra_content": undefined }],
    "corrupted-signature": [{ "messages.2.tool_calls.0.extra_content.google.thought_signature": "AAAA" }],
  },
  deepseek: {
    role: [{ "messages.0.role": "developer" }],
    "part-type": [{ "messages.1.content.1": IMAGE }],
    "output-limit": [{ max_tokens: 400_000 }],
    "output-schema": [{ response_format: { type: "json_schema" } }],
    "forced-choice": [{ tool_choice: "required" }],
    ...PAIRING,
    "missing-reasoning": [
      { "messages.2.reasoning_content": undefined },
      { "messages.5": { role: "assistant", content: "Done." }, "messages.6": USER },
    ],
  },
  dashscope: {
    role: [{ "messages.0.role": "developer" }],
    "output-limit": [{ max_tokens: 200_000 }],
    "forced-choice": [{ tool_choice: { type: "function", function: { name: "shell" } } }],
    ...PAIRING,
  },
  mistral: {
    role: [{ "messages.0.role": "developer" }],
    "unknown-field": [
      { max_completion_tokens: 100 },
      { stream_options: { include_usage: true } },
      { "messages.2.reasoning_content": "So." },
    ],
    effort: [{ reasoning_effort: "none" }],
    "tool-name": [{ "tools.0.function.name": "a.b" }],
    "last-role": [{ "messages.5": { role: "assistant", content: "So" } }],
    "role-order": [{ "messages.5": USER }, { "messages.5": { role: "system", content: "Stop." } }],
    ...PAIRING,
    "call-id": [withId("call_12345678")],
    "part-type": [{ "messages.3.content": [IMAGE] }],
  },
  openrouter: {
    "missing-signature": [
      { "messages.2.reasoning_details": undefined },
      { "messages.2.reasoning_details.1": undefined },
    ],
    "corrupted-signature": [{ "messages.2.reasoning_details.1.data": "AAAA" }],
  },
  vllm: {
    "options-without-stream": [{ stream_options: { include_usage: true } }],
    "choice-without-tools": [{ tools: undefined, tool_choice: "required" }],
    "no-user": [{ "messages.1": undefined }],
    "system-place": [{ "messages.5": { role: "system", content: "Stop." } }],
  },
  ollama: {
    "no-content": [{ "messages.3.content": null }],
    "part-type": [{ "messages.1.content.1": { type: "file" } }],
    "image-type": [{ "messages.1.content.1.image_url.url": "data:image/gif;base64,AAAA" }],
    "call-arguments": [{ "messages.2.tool_calls.0.function.arguments": "{" }],
    effort: [{ reasoning_effort: "auto" }],
  },
};

/** Edits that come close to a rule, and that the provider takes. */
const ALLOWED: Partial<Record<DialectName, Edits[]>> = {
  "openai-chat": [{ max_completion_tokens: 100, reasoning_effort: "none", temperature: 0 }, withId("x".repeat(64))],
  "openai-responses": [{ "reasoning.effort": "none", temperature: 0 }, { "input.1": undefined }],
  anthropic: [
    {
      system: [{ ...MARKED, text: "Be brief." }],
      "tools.1": { name: "later", input_schema: { type: "object" }, defer_loading: true },
    },
    { "headers.anthropic-version": "2023-06-01", temperature: 1 },
    { "messages.2.content.2": { type: "text", text: "Finish." } },
    { "messages.3": { role: "system", content: "Finish." } },
    { system: "Be long.", "messages.1.content.0": undefined },
  ],
  gemini: [
    { [DECLARATION]: { name: "shell", parameters_json_schema: { type: "object", additionalProperties: false } } },
    { "contents.1.parts.2.thoughtSignature": "skip_thought_signature_validator" },
    { "contents.1.parts.2.thoughtSignature": undefined, "contents.3": { role: "user", parts: [{ text: "Go on." }] } },
  ],
  "gemini-openai": [{ "messages.2.tool_calls.0.extra_content": undefined, "messages.5": USER }],
  deepseek: [
    { "messages.2.reasoning_content": "" },
    { "messages.2.reasoning_content": undefined, thinking: { type: "disabled" }, tool_choice: "required" },
  ],
  dashscope: [{ enable_thinking: false, tool_choice: "required" }],
  mistral: [{ "messages.5": { role: "assistant", content: "OK" }, "messages.6": USER }],
  vllm: [{ "messages.5": { role: "developer", content: "Stop." } }],
};

/** These need more than one request, and stand-ins.test.ts has them. */
const TESTED_APART = ["reasoning-alone"];

for (const dialect of DIALECTS) {
  test(`each rule of ${dialect} refuses a request that breaks it, and no other`, async () => {
    await using provider = await startDialect(dialect, { model: TWO_STEPS });
    await converse(provider, false);
    const accepted = provider.requests[1];
    assert.deepEqual(
      Object.keys(BREAKING[dialect]).sort(),
      rulesOf(dialect)
        .filter((rule) => !TESTED_APART.includes(rule))
        .sort(),
    );
    for (const [rule, cases] of Object.entries(BREAKING[dialect])) {
      for (const edits of cases) {
        const { status, seen } = await resend(provider, accepted, edits);
        assert.deepEqual([edits, seen.refusal?.rule, seen.refusal?.status], [edits, rule, status]);
        assert.ok(status >= 400 && status < 500, rule);
      }
    }
    for (const edits of [{}, ...(ALLOWED[dialect] ?? [])]) {
      const { status, seen } = await resend(provider, accepted, edits);
      assert.deepEqual([edits, seen.refusal, status], [edits, undefined, 200]);
    }
  });
}
