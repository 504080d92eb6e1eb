import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { PassThrough, Readable, Transform } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import * as fc from "fast-check";
import {
  FRAME,
  HEADER_BYTES,
  MAX_PAYLOAD_BYTES,
  Multiplexer,
  type Stream,
  WINDOW_BYTES,
} from "../../src/guest/multiplexer.ts";
import { duplexOf } from "../../src/guest/streams.ts";
import { Channel } from "../../src/sandbox/channel.ts";

/** A host and a guest, on a line that delivers one write in each turn, cut into pieces. */
function connect(onOpen: (stream: Stream, request: string) => void, pieceBytes = 2 ** 16): Multiplexer {
  const wire = () =>
    new Transform({
      transform(chunk: Buffer, _encoding, done) {
        for (let at = 0; at < chunk.length; at += pieceBytes) this.push(chunk.subarray(at, at + pieceBytes));
        setImmediate(done);
      },
    });
  const [down, up] = [wire(), wire()];
  new Multiplexer(duplexOf(down, up), onOpen);
  return new Multiplexer(duplexOf(up, down));
}

/** A host's channel, whose guest reads nothing and says what the test writes. */
function scriptedGuest() {
  const guest = new PassThrough();
  const stream = duplexOf(guest, new PassThrough());
  return { guest, channel: new Channel({ stream, diagnostics: () => "", close: async () => {} }) };
}

function frame(kind: number, id: number, length = 0): Buffer {
  const bytes = Buffer.alloc(HEADER_BYTES + length, kind);
  bytes.writeUInt32BE(length, bytes.writeUInt32BE(id, 1));
  return bytes;
}

async function turns(count: number): Promise<void> {
  for (let each = 0; each < count; each++) await turn();
}

test("streams of any sizes come back whole and apart, however the line cuts them", async () => {
  const content = randomBytes(2 * WINDOW_BYTES);
  const sizes = fc.oneof(fc.nat(20), fc.nat(MAX_PAYLOAD_BYTES * 2), fc.constant(WINDOW_BYTES + 1));
  const streams = fc.array(fc.array(sizes, { maxLength: 4 }), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(streams, fc.integer({ min: 1, max: 9999 }), async (streams, pieceBytes) => {
    const isSmall = streams.flat().every((size) => size <= 20);
    const host = connect((stream) => stream.pipe(stream), isSmall ? 1 + (pieceBytes % 12) : 500 + pieceBytes);
    const echoes = streams.map(async (writes, index) => {
      const sent = writes.map((size) => content.subarray(index, index + size));
      const stream = Readable.from(sent).pipe(host.open(""));
      assert.ok((await buffer(stream)).equals(Buffer.concat(sent)) && stream.isWhole);
    });
    await Promise.all(echoes);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a stream that is not read stops at its window, and neither it nor an endless one holds up others", async () => {
  const host = connect((stream, request) => {
    const pour = () => stream.write(Buffer.alloc(MAX_PAYLOAD_BYTES), (error) => error || pour());
    if (request === "endless") pour();
    else stream.end("short");
  });
  const [unread, endless] = [host.open("endless"), host.open("endless").resume()];
  await turns(50);
  assert.equal(await text(host.open("short")), "short");
  assert.ok(unread.readableLength > WINDOW_BYTES / 2 && unread.readableLength <= WINDOW_BYTES);
  for (const stream of [unread, endless]) stream.destroy();
});

test("closing a stream delivers what was sent and closes the other end, read or not", async () => {
  const opened: Stream[] = [];
  const host = connect((stream) => opened.push(stream));
  const [talking, silent] = [host.open(""), host.open("")];
  talking.write("last words");
  for (const stream of [talking, silent]) stream.destroy(new Error("of the host alone"));
  await turns(20);
  assert.deepEqual([opened[1].destroyed, opened[1].errored], [true, null]);
  assert.deepEqual([await text(opened[0]), opened[0].isWhole], ["last words", false]);
});

test("a stream fails when it has been silent for its limit", async () => {
  const stream = connect(() => {}).open("");
  await assert.rejects(text(stream.limitSilence(10)), /no answer for 0.01 s/);
});

test("a reply counts only if it is whole, and a guest that breaks the rules loses its channel", async () => {
  const full = frame(FRAME.data, 1, MAX_PAYLOAD_BYTES);
  const cases: [Buffer[], RegExp][] = [
    [[frame(FRAME.data, 1, 5), frame(FRAME.close, 1)], /ended before its reply did/],
    [[frame(FRAME.data, 1, 5)], /the channel closed/],
    [[Buffer.from("garbage from a process\n")], /malformed/],
    [[frame(FRAME.open, 2)], /malformed/],
    [[frame(FRAME.fail + 1, 1)], /malformed/],
    [[frame(FRAME.end, 1), frame(FRAME.data, 1, 1)], /malformed/],
    [Array(5).fill(full), /malformed/],
    [Array(WINDOW_BYTES / 256).fill(frame(FRAME.data, 1, 1)), /malformed/],
  ];
  for (const [frames, message] of cases) {
    const { guest, channel } = scriptedGuest();
    const stream = channel.open("count", {});
    guest.write(Buffer.concat(frames));
    await turns(2);
    const refusal = assert.rejects(channel.reply(stream, 2 ** 30), { cause: "sandbox", message });
    await turns(2);
    guest.end();
    await refusal;
  }
});

test("a guest that reads nothing cannot make the host keep what it would send", async () => {
  const { guest, channel } = scriptedGuest();
  const upload = channel.open("ping", {});
  guest.write(Buffer.concat(Array(100).fill(frame(FRAME.room, 1))));
  await turns(2);
  upload.write(Buffer.alloc(20 * WINDOW_BYTES));
  await turns(20);
  assert.ok(channel.isOpen && upload.writableLength > 0);

  const failure = once(upload, "error");
  while (channel.isOpen) channel.open("archive", { folder: "a".repeat(2 ** 16) });
  assert.match((await failure)[0].message, /stopped reading/);
});
