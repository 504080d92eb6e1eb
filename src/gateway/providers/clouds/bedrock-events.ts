import { EventStreamCodec, getChunkedStream } from "@smithy/core/event-streams";
import { objectOf, parseJson, stringOf } from "../../../support/json.ts";
import { namedEvent, serverEvent } from "../../protocols/protocol.ts";

/** The others are faults of the service. */
const STATUSES: Record<string, number> = { throttlingException: 429, validationException: 400 };

/** Bedrock wraps each of Anthropic's events in a binary frame. */
export async function* serverEventsOf(bytes: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  const codec = new EventStreamCodec(textOf, (text) => Buffer.from(text));
  for await (const frame of getChunkedStream(bytes)) {
    const { headers, body } = codec.decode(frame);
    const header = (name: string) => stringOf(headers[name]?.value);
    const payload = objectOf(parseJson(textOf(body)));
    if (header(":message-type") !== "event") {
      const type = header(":exception-type") || header(":error-code");
      const message = stringOf(payload.message) || header(":error-message") || type;
      yield namedEvent("error", { error: { type, message, code: STATUSES[type] ?? 503 } });
    } else if (header(":event-type") === "chunk") {
      const data = Buffer.from(stringOf(payload.bytes), "base64").toString();
      const event = parseJson(data);
      const type = stringOf(objectOf(event).type);
      // One without a type only keeps the connection alive. One that is not JSON goes on, to fail the reply.
      if (type || event === undefined) yield serverEvent(data, type.replace(/\s/g, ""));
    }
  }
}

function textOf(bytes: Uint8Array | string): string {
  return Buffer.from(bytes).toString();
}
