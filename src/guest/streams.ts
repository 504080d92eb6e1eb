import { Duplex, finished, type Readable, Transform, type Writable } from "node:stream";

const BATCH_BYTES = 2 ** 18;

/** Two one-way streams as one. `Duplex.from` copies what it reads, and makes a system call of every piece it writes. */
export function duplexOf(input: Readable, output: Writable): Duplex {
  const duplex = new Duplex({
    read: () => void input.resume(),
    writev(writes, done) {
      output.cork();
      for (const [index, { chunk }] of writes.entries())
        output.write(chunk, index === writes.length - 1 ? done : undefined);
      output.uncork();
    },
    final: (done) => void output.end(done),
    destroy(error, done) {
      input.destroy();
      output.destroy();
      done(error);
    },
  });
  input.on("data", (chunk) => duplex.push(chunk) || input.pause());
  finished(input, { writable: false }, (error) => (error ? duplex.destroy(error) : duplex.push(null)));
  output.on("error", (error) => duplex.destroy(error));
  return duplex;
}

/** tar makes three small writes for each file, and every one would cross the engine as a frame of its own. */
export function inBatches(): Transform {
  let batch: Buffer[] = [];
  let bytes = 0;
  const take = () => {
    const whole = Buffer.concat(batch, bytes);
    [batch, bytes] = [[], 0];
    return whole;
  };
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      batch.push(chunk);
      bytes += chunk.length;
      done(null, bytes >= BATCH_BYTES ? take() : undefined);
    },
    flush: (done) => done(null, take()),
  });
}
