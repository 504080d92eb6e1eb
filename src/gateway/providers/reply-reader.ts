/** Reads a provider's reply, whole or streamed, into the writer that its client hears. */
import { createParser } from "eventsource-parser";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { awakeMs } from "../../support/clock.ts";
import { isObject, type Json, objectOf, objectsOf, parseJson } from "../../support/json.ts";
import { CallFailure, failureOf } from "../calls/call-failure.ts";
import type { ModelCall } from "../calls/model-call.ts";
import type { ReplyWriter } from "../calls/reply-writer.ts";
import type { ReplyEvent } from "../protocols/conversation.ts";
import { type Protocol, serverEvent } from "../protocols/protocol.ts";
import { readAll } from "./provider.ts";
import { type Frame, type Secrets, SplitKeyFilter } from "./secrets.ts";

/** Finish reasons by which a server says that it, not the model, ended the reply. */
const INTERRUPTIONS: unknown[] = ["abort", "insufficient_system_resource", "network_error"];

interface Reading {
  call: ModelCall;
  model: RemoteModel;
  /** The provider's. */
  protocol: Protocol;
  secrets: Secrets;
  writer: ReplyWriter;
  onChunk(): void;
}

export async function readReply(text: AsyncIterable<string>, contentType: string, reading: Reading): Promise<void> {
  const { call, model, protocol, secrets, writer } = reading;
  const { stream } = call.prompt;
  const isStream = contentType.includes("event-stream") || (stream && !contentType.includes("json"));
  let passes = call.isNative && isStream === stream;
  const deliver = (original: string, events: ReplyEvent[]) => {
    passes &&= !events.some(({ type }) => type === "irregular");
    if (passes) writer.pass(original, events);
    else writer.translate(events);
  };
  if (isStream) return readStream(text, reading, deliver);

  const whole = secrets.scrub(await readAll(text));
  const events = protocol.readReply(parse(whole, model));
  if (!events) throw notAReply(whole);
  deliver(whole, events);
}

async function readStream(
  text: AsyncIterable<string>,
  { call, model, protocol, secrets, writer, onChunk }: Reading,
  deliver: (original: string, events: ReplyEvent[]) => void,
): Promise<void> {
  const { prompt } = call;
  const { keepAlive = ":\n\n" } = call.protocol;
  const reader = protocol.streamReader();
  const begunAt = awakeMs();
  const filter = new SplitKeyFilter(secrets.of(model));
  const take = (frame: Frame, isLast = frame.events.some(({ type }) => type === "finish")) => {
    for (const { name, data, events } of filter.push(frame, isLast)) deliver(data && serverEvent(data, name), events);
  };
  let marked = false;
  const parser = createParser({
    onComment: () => prompt.stream && writer.pass(keepAlive, []),
    onEvent: ({ event, data: raw }) => {
      const data = secrets.scrub(raw);
      marked ||= data.trim() === "[DONE]";
      if (marked || !data.trim()) return;
      const json = parse(data, model, event);
      // The gateway always asks for usage, but a client that did not would stumble on a chunk without choices.
      const unasked = !prompt.streamUsage && json.usage && objectsOf(json.choices).length === 0;
      take({ name: event && secrets.scrub(event), data: unasked ? "" : data, events: reader.read(json) });
    },
  });

  try {
    for await (const chunk of text) {
      onChunk();
      parser.feed(chunk);
      if (marked || (writer.reply.finish && !reader.end)) break;
      writer.flush(awakeMs() - begunAt);
    }
    parser.feed("\n\n");
  } catch (error) {
    if (!writer.reply.finish) throw error;
  }
  take({ data: "", events: reader.end?.(marked) ?? [] }, true);
  if (marked) deliver(serverEvent("[DONE]"), []);
  if (!writer.reply.finish) throw new CallFailure("broken", 502, "the stream ended before the reply did");
}

/** Throws if the text is an error, in any of the shapes that providers put inside a 200 reply. */
function parse(text: string, model: RemoteModel, event?: string): Json {
  const json = parseJson(text);
  const reason = objectsOf(objectOf(json).choices)[0]?.finish_reason;
  if (INTERRUPTIONS.includes(reason)) throw new CallFailure("broken", 502, `the reply was cut short: ${reason}`);
  const failed =
    event === "error" ||
    (isObject(json) &&
      (json.error ||
        [json.type, json.object, reason].includes("error") ||
        objectOf(json.response).status === "failed"));
  if (failed) throw failureOf(200, text, model);
  if (!isObject(json)) throw notAReply(text);
  return json;
}

function notAReply(text: string): CallFailure {
  return new CallFailure("broken", 502, `expected a model's reply, but got ${JSON.stringify(text.slice(0, 200))}`);
}
