/** Gemini's OpenAI-compatible endpoint, whose errors come in a list. */
import { type Json, objectOf, objectsOf } from "../../../src/support/json.ts";
import {
  type Dialect,
  type HttpError,
  type KnownFailure,
  type Rule,
  strangers,
  strayResult,
  unansweredCalls,
  words,
} from "../dialect.ts";
import { LOWER_CASE, pieces, randomText } from "../wire.ts";
import { chatDialect, wholeCall, writeChat } from "./chat.ts";
import {
  badPayload,
  FUNCTION_NAME,
  GEMINI_MODEL,
  GEMINI_WINDOW,
  GOOGLE_FAILURES,
  invalidArgument,
  signatureRules,
  standardBase64,
  thoughtSignature,
  UNEQUAL_RESPONSES,
  unknownName,
  wrapRules,
} from "./google.ts";

/** Google lists none. These are OpenAI's older fields, less those that are reported to be refused. */
const FIELDS = words(`
  model messages tools tool_choice parallel_tool_calls temperature top_p presence_penalty max_tokens
  max_completion_tokens n stop seed stream stream_options response_format reasoning_effort user modalities audio
  service_tier web_search_options extra_body`);

const inList = (error: HttpError) => ({ ...error, body: [error.body] });

const RULES: Rule[] = [
  {
    name: "unknown-field",
    source: "liliMozi/openhanako#394; leookun/cursor-byok#112; ed-donner/agents#45; MinLL/SkyrimNet-GamePlugin#77",
    check: ({ body }) => badPayload(strangers(body, FIELDS).map((name) => unknownName(name))),
  },
  FUNCTION_NAME,
  {
    name: "unanswered-call",
    source: "microsoft/vscode#299295",
    check: ({ turns }) => Boolean(unansweredCalls(turns) ?? strayResult(turns)) && invalidArgument(UNEQUAL_RESPONSES),
  },
  ...signatureRules(),
];

function signatureIn(message: Json): unknown[] {
  const { extra_content } = objectsOf(message.tool_calls)[0] ?? message;
  return [standardBase64(objectOf(objectOf(extra_content).google).thought_signature)];
}

export const GEMINI_OPENAI: Dialect = {
  ...chatDialect({ path: "/v1beta/openai", model: GEMINI_MODEL, api_key_env: "GEMINI_API_KEY" }, signatureIn),
  contextWindow: GEMINI_WINDOW,
  rules: wrapRules(RULES, inList),
  failures: Object.fromEntries(
    Object.entries(GOOGLE_FAILURES).map(([name, { source, error }]): [string, KnownFailure] => [
      name,
      { source, error: (facts) => inList(error(facts)) },
    ]),
  ),
  callId: () => randomText(8, LOWER_CASE),

  // Each call comes whole and without an index (noho/dayu-agent#45), and a stream ends with `stop` all the same
  // (googleapis/python-genai#2868). Only the total counts reasoning (pydantic/pydantic-ai, cassette
  // test_compatible_api_with_tool_calls_without_id).
  write(request, { reasoning, text, calls, usage }) {
    const thought_signature = thoughtSignature(reasoning);
    const signed = { extra_content: { google: { thought_signature } } };
    const tool_calls = calls.map((call, position) => ({ ...(position === 0 && signed), ...wholeCall(call) }));
    const role = "assistant";
    return {
      wanted: { thought_signature },
      body: writeChat(request, {
        head: { id: randomText(23) },
        message: { content: text || undefined, ...(calls.length > 0 ? { tool_calls } : signed) },
        deltas: [
          ...pieces(text).map((content) => ({ role, content })),
          ...tool_calls.map((call) => ({ role, tool_calls: [call] })),
        ],
        lastDelta: { role, ...(calls.length === 0 && signed) },
        finish: request.body.stream ? "stop" : undefined,
        usage: {
          completion_tokens: usage.output - usage.reasoning,
          prompt_tokens: usage.input,
          total_tokens: usage.input + usage.output,
        },
        usageIn: "asked",
      }),
    };
  },
};
