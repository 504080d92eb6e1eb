/** Anthropic's Messages, with Claude Opus 5.5, whose thinking is always on. */
import { type Json, numberOf, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import { type Conversation, type Turn, turn } from "../conversation.ts";
import {
  bearerToken,
  type Dialect,
  firstError,
  type HttpError,
  type Incoming,
  isSet,
  type Rule,
  strangers,
  strayResult,
  unansweredCalls,
  words,
} from "../dialect.ts";
import { randomText } from "../wire.ts";
import { BINDING_BETA, cacheMarks, hasBeta, writeMessage } from "./anthropic-reply.ts";
import { blocksOf, dropsUnbound, sentThinking } from "./anthropic-thinking.ts";

const ERROR_CODES = "anthropics/skills, claude-api/shared/error-codes.md";
const PREFIX_CHECKS = "https://platform.claude.com/docs/en/build-with-claude/preserved-thinking/prefix-checks";
const MAX_OUTPUT_TOKENS = 128_000;

const FIELDS = words(`
  max_tokens messages model cache_control container diagnostics inference_geo metadata output_config service_tier speed
  stop_sequences stream system thinking tool_choice tools temperature top_p top_k`);
/** Each needs a beta. Which one is not checked. */
const BETA_FIELDS = words(`
  billing_policy compaction context_management fallback_credit_token fallbacks mcp_servers output_format resumption
  server_timeout_minutes thread`);
const TOOL_FIELDS = words(`
  type name description input_schema allowed_callers cache_control defer_loading eager_input_streaming input_examples strict`);
const BLOCK_FIELDS: Record<string, string[]> = {
  text: words("type text cache_control citations"),
  image: words("type source cache_control transformations"),
  thinking: words("type thinking signature"),
  tool_use: words("type id name input cache_control caller toolset_name"),
  tool_result: words("type tool_use_id content is_error status cache_control toolset_name"),
};

function anthropicError(status: number, type: string, message: string, more: Json = {}): HttpError {
  return {
    status,
    body: { type: "error", error: { type, message, ...more }, request_id: `req_011C${randomText(20)}` },
  };
}

const invalid = (message: string) => anthropicError(400, "invalid_request_error", message);

const ownTools = (body: Json) =>
  objectsOf(body.tools).flatMap((tool, index) =>
    (tool.type ?? "custom") === "custom" ? { tool, path: `tools.${index}.custom` } : [],
  );

/** Checks each block of each message, and the blocks inside results. */
function eachBlock(body: Json, check: (block: Json, path: string) => HttpError | undefined | false) {
  const within = (blocks: Json[], path: string): HttpError | undefined =>
    firstError(blocks, (block, place) => {
      const here = `${path}.content.${place}.${block.type}`;
      return check(block, here) || (block.type === "tool_result" && within(objectsOf(block.content), here));
    });
  return firstError(objectsOf(body.messages), ({ content }, index) => within(blocksOf(content), `messages.${index}`));
}

const RULES: Rule[] = [
  {
    name: "version",
    source: "https://apidog.com/blog/claude-api-version-2026-10-21/",
    check: ({ headers }) =>
      !words("2023-01-01 2023-06-01 2026-10-21").includes(stringOf(headers["anthropic-version"])) &&
      invalid("anthropic-version: header is required"),
  },
  {
    name: "unknown-field",
    source:
      "@anthropic-ai/sdk, MessageCreateParamsBase and its beta; anthropics/claude-code#4378; UKGovernmentBEIS/inspect_ai#3967",
    check: ({ body, headers }) => {
      const extra = (value: Json, known: string[], path: string) =>
        firstError(strangers(value, known), (key) => invalid(`${path}${key}: Extra inputs are not permitted`));
      return (
        extra(body, headers["anthropic-beta"] ? [...FIELDS, ...BETA_FIELDS] : FIELDS, "") ??
        firstError(ownTools(body), ({ tool, path }) => extra(tool, TOOL_FIELDS, `${path}.`)) ??
        firstError(objectsOf(body.messages), (message, index) =>
          extra(
            message,
            words(message.role === "system" ? "role content clear_at output_config" : "role content"),
            `messages.${index}.`,
          ),
        ) ??
        eachBlock(body, (block, path) =>
          extra(block, BLOCK_FIELDS[stringOf(block.type)] ?? Object.keys(block), `${path}.`),
        )
      );
    },
  },
  {
    name: "output-limit",
    source: `${ERROR_CODES}; litellm's table of models`,
    check: ({ body }) => {
      const limit = numberOf(body.max_tokens);
      if (limit === undefined) return invalid("max_tokens: Field required");
      const message = `max_tokens: ${limit} > ${MAX_OUTPUT_TOKENS}, which is the maximum allowed number of output tokens for ${body.model}`;
      return limit > MAX_OUTPUT_TOKENS && invalid(message);
    },
  },
  {
    name: "sampling",
    source:
      "pydantic_ai/profiles/anthropic.py; https://codersera.com/blog/anthropic-api-2026-10-21-sdk-migration-guide-2026/",
    check: ({ body, headers }) =>
      firstError(["temperature", "top_p", "top_k"], (name) => {
        const isAllowedDefault = name !== "top_k" && body[name] === 1 && headers["anthropic-version"] !== "2026-10-21";
        return isSet(body[name]) && !isAllowedDefault && invalid(`\`${name}\` is deprecated for this model.`);
      }),
  },
  {
    name: "thinking-type",
    source: "pydantic_ai/profiles/anthropic.py, thinking_always_enabled and on budget_tokens",
    check: ({ body }) => {
      const { type = "adaptive" } = objectOf(body.thinking);
      const message = `"thinking.type.${type}" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`;
      return type !== "adaptive" && invalid(message);
    },
  },
  {
    name: "effort",
    source: "@anthropic-ai/sdk, OutputConfig",
    check: ({ body }) =>
      !words("low medium high xhigh max").includes(stringOf(objectOf(body.output_config).effort ?? "high")) &&
      invalid("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"),
  },
  {
    name: "binding-beta",
    source: PREFIX_CHECKS,
    check: (request) =>
      isSet(objectOf(request.body.thinking).block_binding) &&
      !hasBeta(request, BINDING_BETA) &&
      invalid("thinking.adaptive.block_binding: Extra inputs are not permitted"),
  },
  {
    name: "forced-choice",
    source: "pydantic_ai/profiles/anthropic.py, supports_forced_tool_choice",
    check: ({ body }) =>
      ["any", "tool"].includes(stringOf(objectOf(body.tool_choice).type)) &&
      invalid('tool_choice: type "tool" and "any" are not supported for this model.'),
  },
  {
    name: "tool-name",
    source: "experientiallabs/experiential#840",
    check: ({ body }) =>
      firstError(
        ownTools(body),
        ({ tool, path }) =>
          !/^[\w-]{1,128}$/.test(stringOf(tool.name)) &&
          invalid(`${path}.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`),
      ),
  },
  {
    name: "tool-schema",
    source: "@anthropic-ai/sdk, Tool.InputSchema",
    check: ({ body }) =>
      firstError(
        ownTools(body),
        ({ tool, path }) =>
          objectOf(tool.input_schema).type !== "object" &&
          invalid(`${path}.input_schema.type: Input should be 'object'`),
      ),
  },
  {
    name: "cache-marks",
    source: "litellm/integrations/anthropic_cache_control_hook.py",
    check: ({ body }) => {
      const { length } = cacheMarks(body);
      return length > 4 && invalid(`A maximum of 4 blocks with cache_control may be provided. Found ${length}.`);
    },
  },
  {
    name: "system-place",
    source: "anthropics/skills, claude-api/shared/prompt-caching.md",
    check: ({ body }) => {
      const roles = objectsOf(body.messages).map(({ role }) => role);
      return firstError(roles, (role, index) => {
        const isPlaced =
          roles.slice(0, index).findLast((each) => each !== "system") === "user" && roles[index + 1] !== "user";
        const message = `messages.${index}: a system message must follow a user message, and be last or precede an assistant message`;
        return role === "system" && !isPlaced && invalid(message);
      });
    },
  },
  {
    name: "prefill",
    source:
      "@anthropic-ai/sdk, MessageCreateParamsBase.messages; anthropics/skills, claude-api/shared/model-migration.md",
    check: ({ turns }) =>
      turns.at(-1)?.role === "assistant" &&
      invalid("This model does not support assistant message prefill. The conversation must end with a user message."),
  },
  {
    name: "empty-text",
    source:
      "litellm/llms/anthropic/common_utils.py, strip_empty_content_blocks_from_anthropic_messages; nick1udwig/kibitz#87",
    check: ({ body }) =>
      objectsOf(body.messages)
        .flatMap(({ content }) => blocksOf(content))
        .some(({ type, text }) => type === "text" && !stringOf(text).trim()) &&
      invalid("messages: text content blocks must be non-empty"),
  },
  {
    name: "image-type",
    source: "@anthropic-ai/sdk, Base64ImageSource",
    check: ({ body }) =>
      eachBlock(body, ({ type, source }, path) => {
        const isInline = type === "image" && objectOf(source).type === "base64";
        const message = `${path}.source.base64.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'`;
        return (
          isInline && !/^image\/(jpeg|png|gif|webp)$/.test(stringOf(objectOf(source).media_type)) && invalid(message)
        );
      }),
  },
  {
    name: "call-id",
    source: "litellm/llms/anthropic/common_utils.py, on tool_use.id",
    check: ({ body }) =>
      eachBlock(
        body,
        ({ type, id }, path) =>
          type === "tool_use" &&
          !/^[\w-]+$/.test(stringOf(id)) &&
          invalid(`${path}.id: String should match pattern '^[a-zA-Z0-9_-]+$'`),
      ),
  },
  {
    name: "unanswered-call",
    source: "anthropics/claude-code#8210",
    check: ({ turns }) => {
      const open = unansweredCalls(turns);
      const message = `messages: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open?.ids.join(", ")}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`;
      return open && invalid(message);
    },
  },
  {
    name: "stray-result",
    source: "anthropics/claude-code#18947",
    check: ({ turns }) => {
      const stray = strayResult(turns);
      const message = `messages: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${stray?.id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`;
      return stray && invalid(message);
    },
  },
  {
    name: "thinking-signature",
    source: "@anthropic-ai/sdk, BetaThinkingBlockParam; anthropics/anthropic-sdk-python#1598",
    check: ({ body }) =>
      firstError(
        sentThinking(body),
        ({ state, path }) => state === "forged" && invalid(`${path}: Invalid \`signature\` in \`thinking\` block`),
      ),
  },
  {
    name: "thinking-binding",
    source: `${PREFIX_CHECKS}; anomalyco/opencode#48637; kirodotdev/KiroCrew#11513`,
    check: (request) =>
      !dropsUnbound(request.body) &&
      firstError(sentThinking(request.body), ({ state, path, reason }) => {
        const beta = hasBeta(request, BINDING_BETA)
          ? ""
          : ` That setting requires the \`${BINDING_BETA}\` value in the \`anthropic-beta\` header.`;
        const message = `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".${beta} ${reason}`;
        return state === "unbound" && invalid(message);
      }),
  },
];

/** Blocks of one role in a row are one turn. Only thinking that is still bound reaches the model. */
function read({ body }: Incoming): Conversation {
  const bound = sentThinking(body).flatMap(({ block, state }) => (state === "valid" ? [block] : []));
  const turns: Turn[] = [];
  const add = (to: Turn, block: Json) => {
    if (block.type === "text") to.text += (to.text && "\n") + stringOf(block.text);
    if (block.type === "image") to.images++;
    if (block.type === "tool_use")
      to.calls.push({ id: stringOf(block.id), name: stringOf(block.name), arguments: objectOf(block.input) });
    if (bound.includes(block)) to.carried.push(stringOf(block.signature));
  };
  for (const message of [{ role: "system", content: body.system }, ...objectsOf(body.messages)]) {
    const role = message.role === "user" || message.role === "assistant" ? message.role : "system";
    for (const block of blocksOf(message.content)) {
      const isResult = block.type === "tool_result";
      if (isResult) turns.push(turn("tool", { callId: stringOf(block.tool_use_id) }));
      else if (turns.at(-1)?.role !== role) turns.push(turn(role));
      for (const part of isResult ? blocksOf(block.content) : [block]) add(turns.at(-1) as Turn, part);
    }
  }
  const tools = ownTools(body).map(({ tool }) => ({
    name: stringOf(tool.name),
    description: stringOf(tool.description),
    parameters: objectOf(tool.input_schema),
  }));
  return { tools, turns };
}

export const ANTHROPIC: Dialect = {
  entry: { api: "anthropic", path: "/v1", model: "claude-opus-5-5", api_key_env: "ANTHROPIC_API_KEY" },
  contextWindow: 1_000_000,
  modelOf: ({ url, body }) => (url.pathname === "/v1/messages" ? stringOf(body.model) : undefined),
  keyOf: (request) => request.headers["x-api-key"] ?? bearerToken(request),
  read,
  rules: RULES,
  failures: {
    "bad-key": { source: ERROR_CODES, error: () => anthropicError(401, "authentication_error", "invalid x-api-key") },
    "unknown-model": {
      source: "pydantic/pydantic-ai, cassette test_model_name_suggestion[anthropic]",
      error: ({ model }) => anthropicError(404, "not_found_error", `model: ${model}`),
    },
    "account-stopped": {
      source: "quoted alike in the logs and tests of many public projects",
      error: () =>
        invalid("You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC."),
    },
    "spend-limit": {
      source: "@anthropic-ai/sdk, EnforcedSpendLimitReachedError",
      error: () =>
        anthropicError(429, "rate_limit_error", "You have reached your API usage limits.", {
          details: { error_code: "enforced_spend_limit_reached" },
        }),
    },
    throttled: {
      source: ERROR_CODES,
      error: () => ({
        ...anthropicError(429, "rate_limit_error", "Number of requests has exceeded your rate limit."),
        headers: { "retry-after": "1" },
      }),
    },
    overflow: {
      source: "@earendil-works/pi-ai, utils/overflow.js",
      error: ({ tokens, contextWindow }) => invalid(`prompt is too long: ${tokens} tokens > ${contextWindow} maximum`),
    },
  },
  callId: () => `toolu_01${randomText(22)}`,
  write: writeMessage,
};
