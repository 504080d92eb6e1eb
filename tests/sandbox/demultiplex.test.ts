import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import * as fc from "fast-check";
import { demultiplex } from "../../src/sandbox/docker/demultiplex.ts";

function frame(stream: number, payload: Uint8Array): Buffer {
  const header = Buffer.from([stream, 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32BE(payload.length, 4);
  return Buffer.concat([header, payload]);
}

test("frames are separated into stdout and stderr however the bytes are split", async () => {
  const frames = fc.array(fc.tuple(fc.constantFrom(1, 2), fc.uint8Array({ maxLength: 40 })));
  const property = fc.asyncProperty(frames, fc.integer({ min: 1, max: 64 }), async (sent, size) => {
    const wire = Buffer.concat(sent.map(([stream, payload]) => frame(stream, payload)));
    const chunks = Array.from({ length: Math.ceil(wire.length / size) }, (_, i) =>
      wire.subarray(i * size, (i + 1) * size),
    );
    const stderr: Buffer[] = [];
    const stdout = await buffer(Readable.from(chunks).pipe(demultiplex((chunk) => stderr.push(chunk))));
    const sentTo = (wanted: number) =>
      Buffer.concat(sent.flatMap(([stream, payload]) => (stream === wanted ? [payload] : [])));
    assert.deepEqual([stdout, Buffer.concat(stderr)], [sentTo(1), sentTo(2)]);
  });
  await fc.assert(property, { seed: 1 });
});

test("one chunk of many tiny frames does not overflow the stack", async () => {
  const wire = Buffer.concat(Array(50_000).fill(frame(1, Buffer.from("x"))));
  assert.equal((await buffer(Readable.from([wire]).pipe(demultiplex(() => {})))).length, 50_000);
});
