import { type Json, objectOf, objectsOf } from "../../../support/json.ts";
import { type Protocol, type Remedy, UNSIGNED } from "../protocol.ts";
import { history, withParts } from "./history.ts";
import { readReply, streamReader, streamWriter, writeError, writeReply } from "./reply.ts";
import { applySettings, readRequest, writeRequest } from "./request.ts";
import { address, fromWire, route, toWire } from "./wire.ts";

/** For turns that another model wrote, or that a harness made up or split. */
const unsignedCalls: Remedy = {
  words: /missing a thought.signature/i,
  apply: (body) => ({
    ...body,
    contents: objectsOf(body.contents).map((item) =>
      withParts(item, (part, _, all) =>
        part === all.find(({ functionCall }) => functionCall) ? { thoughtSignature: UNSIGNED, ...part } : part,
      ),
    ),
  }),
};

/** Vertex's models that give their calls no id take none back, and harnesses make ids up. Order then pairs the results. */
const unknownIds: Remedy = {
  words: /Unknown name "id" at '\S+\.function_(?:call|response)'/,
  apply: (body) => ({ ...body, contents: objectsOf(body.contents).map((item) => withParts(item, withoutId)) }),
};

function withoutId(part: Json): Json {
  const field = ["functionCall", "functionResponse"].find((name) => part[name]);
  return field ? { ...part, [field]: { ...objectOf(part[field]), id: undefined } } : part;
}

export const GEMINI: Protocol<"gemini"> = {
  api: "gemini",
  path: "/models:generateContent",
  route,
  fromWire,
  toWire,
  address,
  headers: (key): Record<string, string> => (key ? { "x-goog-api-key": key } : {}),
  variables: (origin, key) => ({ GOOGLE_GEMINI_BASE_URL: origin, GEMINI_API_KEY: key }),
  hidesVariables: true,
  history,
  remedies: [unsignedCalls, unknownIds],
  readRequest,
  writeRequest,
  applySettings,
  readReply,
  writeReply,
  streamReader,
  streamWriter,
  // Some of its clients, such as the one in Gemini CLI, read nothing that follows a comment.
  keepAlive: "\n",
  writeCount: (totalTokens) => ({ totalTokens }),
  writeError,
  // Its clients raise on an error only if it is not an event.
  writeStreamError: (failure) => JSON.stringify(writeError(failure)),
};
