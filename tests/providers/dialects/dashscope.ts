/** The OpenAI-compatible mode of Alibaba's Model Studio, with Qwen3.7 Plus, which thinks unless it is told not to. */
import { type Json, numberOf, stringOf } from "../../../src/support/json.ts";
import {
  type Dialect,
  firstError,
  type HttpError,
  type Rule,
  strayResult,
  unansweredCalls,
  words,
} from "../dialect.ts";
import { HEX, pieces, randomText } from "../wire.ts";
import { callDeltas, chatDialect, detailedTotals, forcesTool, indexedCalls, messagesOf, writeChat } from "./chat.ts";

const MAX_OUTPUT_TOKENS = 131_072;

function dashScopeError(status: number, code: string, message: string, type = code): HttpError {
  return { status, body: { error: { message, type, param: null, code }, request_id: crypto.randomUUID() } };
}

const invalid = (message: string) => dashScopeError(400, "invalid_parameter_error", message, "invalid_request_error");
const invalidForModel = (message: string) => invalid(`<400> InternalError.Algo.InvalidParameter: ${message}`);

const thinks = (body: Json) => body.enable_thinking !== false;

const RULES: Rule[] = [
  {
    name: "role",
    source: "proma-ai/Proma#1496; ChatLab/ChatLab#480",
    check: ({ body }) =>
      firstError(messagesOf(body), ({ role }, index) => {
        const message = `${role} is not one of ['system', 'assistant', 'user', 'tool', 'function'] - 'messages.['${index}].role'`;
        return !words("system assistant user tool function").includes(stringOf(role)) && invalid(message);
      }),
  },
  {
    name: "output-limit",
    source: "Kilo-Org/kilocode#5871; litellm's table of models",
    check: ({ body }) =>
      (numberOf(body.max_tokens) ?? 1) > MAX_OUTPUT_TOKENS &&
      invalidForModel(`Range of max_tokens should be [1, ${MAX_OUTPUT_TOKENS}]`),
  },
  {
    name: "forced-choice",
    source: "cloudwego/eino#994; can1357/oh-my-pi#886",
    check: ({ body }) =>
      thinks(body) &&
      forcesTool(body) &&
      invalidForModel("The tool_choice parameter does not support being set to required or object in thinking mode"),
  },
  {
    name: "stray-result",
    source: "alibaba/spring-ai-alibaba#3139",
    check: ({ turns }) =>
      strayResult(turns) &&
      invalidForModel('messages with role "tool" must be a response to a preceeding message with "tool_calls".'),
  },
  {
    name: "unanswered-call",
    source: "QwenLM/qwen-code#606",
    check: ({ turns }) => {
      const open = unansweredCalls(turns);
      const message = `An assistant message with "tool_calls" must be followed by tool messages responding to each "tool_call_id". The following tool_call_ids did not have response messages: message[${open?.index}].role`;
      return open && invalidForModel(message);
    },
  },
];

export const DASHSCOPE: Dialect = {
  ...chatDialect(
    { path: "/compatible-mode/v1", model: "qwen3.7-plus", api_key_env: "DASHSCOPE_API_KEY" },
    (message) => [message.reasoning_content],
  ),
  contextWindow: 991_808,
  rules: RULES,
  failures: {
    "bad-key": {
      source: "dashscope/_error_registry.py",
      error: () => dashScopeError(401, "invalid_api_key", "Incorrect API key provided.", "invalid_request_error"),
    },
    "account-stopped": {
      source: "tencentmusic/supersonic#1572",
      error: () =>
        dashScopeError(400, "Arrearage", "Access denied, please make sure your account is in good standing."),
    },
    // A limit on tokens per minute, in the words and with the code of OpenAI's stopped account.
    throttled: {
      source: "quoted alike in the logs and tests of many public projects",
      error: () =>
        dashScopeError(
          429,
          "insufficient_quota",
          "You exceeded your current quota, please check your plan and billing details. For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit",
        ),
    },
    overflow: {
      source: "agentscope-ai/QwenPaw#6255",
      error: ({ contextWindow }) => invalidForModel(`Range of input length should be [1, ${contextWindow}]`),
    },
  },
  callId: () => `call_${randomText(24, HEX)}`,

  // A call's later pieces have an empty id. Shapes: vercel/ai, alibaba-tool-call.chunks.txt and alibaba-reasoning.chunks.txt
  write(request, { reasoning, text, calls, usage }) {
    const reasoning_content = thinks(request.body) ? reasoning : undefined;
    return {
      wanted: { reasoning_content },
      body: writeChat(request, {
        head: { id: `chatcmpl-${crypto.randomUUID()}`, system_fingerprint: null, usage: null },
        choice: { logprobs: null },
        message: { content: text, reasoning_content, tool_calls: indexedCalls(calls) },
        deltas: [
          { content: null, reasoning_content: "" },
          ...pieces(reasoning_content ?? "").map((piece) => ({ content: null, reasoning_content: piece })),
          ...pieces(text).map((content) => ({ content, reasoning_content: null })),
          ...callDeltas(calls, { id: "", type: "function" }).map((delta) => ({ content: null, ...delta })),
        ],
        usage: detailedTotals(usage),
        usageIn: "asked",
      }),
    };
  },
};
