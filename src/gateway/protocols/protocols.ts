import * as chatReply from "./chat-reply.ts";
import * as chatRequest from "./chat-request.ts";
import * as openai from "./openai.ts";
import { type Protocol, serverEvent } from "./protocol.ts";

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

export const PROTOCOLS = { "openai-chat": CHAT, "openai-responses": CHAT, anthropic: CHAT };
