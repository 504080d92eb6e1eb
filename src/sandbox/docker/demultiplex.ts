import { Transform } from "node:stream";

const HEADER_BYTES = 8;
const STDOUT = 1;

/**
 * Unframes an attached container's output into its stdout. dockerode's own version ignores back-pressure and recurses
 * once for each frame.
 */
export function demultiplex(onStderr: (chunk: Buffer) => void): Transform {
  const header = Buffer.alloc(HEADER_BYTES);
  let headerLength = 0;
  let remaining = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      for (let offset = 0; offset < chunk.length; ) {
        if (remaining === 0) {
          const copied = chunk.copy(header, headerLength, offset);
          offset += copied;
          headerLength = (headerLength + copied) % HEADER_BYTES;
          if (headerLength === 0) remaining = header.readUInt32BE(4);
        } else {
          const payload = chunk.subarray(offset, offset + remaining);
          offset += payload.length;
          remaining -= payload.length;
          if (header[0] === STDOUT) this.push(payload);
          else onStderr(payload);
        }
      }
      done();
    },
  });
}
