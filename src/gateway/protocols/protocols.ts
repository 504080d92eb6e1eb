import * as anthropicReply from "./anthropic-reply.ts";
import * as anthropicRequest from "./anthropic-request.ts";
import * as chatReply from "./chat-reply.ts";
import * as chatRequest from "./chat-request.ts";
import * as openai from "./openai.ts";
import { type Api, type Protocol, serverEvent } from "./protocol.ts";
import * as responsesReader from "./responses-reader.ts";
import * as responsesRequest from "./responses-request.ts";
import * as responsesWriter from "./responses-writer.ts";

export const CHAT: Protocol = {
  api: "openai-chat",
  path: "/chat/completions",
  historyField: "messages",
  textType: "text",
  headers: openai.bearer,
  readRequest: chatRequest.readRequest,
  writeRequest: chatRequest.writeRequest,
  applySettings: chatRequest.applySettings,
  readReply: chatReply.readReply,
  writeReply: chatReply.writeReply,
  streamReader: () => new chatReply.ChatReader(),
  streamWriter: chatReply.streamWriter,
  writeError: openai.writeError,
  writeStreamError: (failure) => serverEvent(JSON.stringify(openai.writeError(failure))),
};

const RESPONSES: Protocol = {
  api: "openai-responses",
  path: "/responses",
  historyField: "input",
  textType: "input_text",
  headers: openai.bearer,
  readRequest: responsesRequest.readRequest,
  writeRequest: responsesRequest.writeRequest,
  applySettings: responsesRequest.applySettings,
  readReply: responsesReader.readReply,
  writeReply: responsesWriter.writeReply,
  streamReader: () => new responsesReader.ResponsesReader(),
  streamWriter: responsesWriter.streamWriter,
  writeError: openai.writeError,
  writeStreamError: responsesWriter.writeStreamError,
};

const ANTHROPIC: Protocol = {
  api: "anthropic",
  path: "/messages",
  historyField: "messages",
  textType: "text",
  headers: anthropicRequest.headers,
  readRequest: anthropicRequest.readRequest,
  writeRequest: anthropicRequest.writeRequest,
  applySettings: anthropicRequest.applySettings,
  readReply: anthropicReply.readReply,
  writeReply: anthropicReply.writeReply,
  streamReader: () => new anthropicReply.AnthropicReader(),
  streamWriter: anthropicReply.streamWriter,
  writeError: anthropicReply.writeError,
  writeStreamError: (failure) => serverEvent(JSON.stringify(anthropicReply.writeError(failure)), "error"),
};

export const PROTOCOLS: Record<Api, Protocol> = {
  "openai-chat": CHAT,
  "openai-responses": RESPONSES,
  anthropic: ANTHROPIC,
};
