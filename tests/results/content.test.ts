import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import fs, {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, join } from "node:path";
import { duplexPair, Readable } from "node:stream";
import { test } from "node:test";
import * as fc from "fast-check";
import { Redactor } from "../../src/gateway/record/redactor.ts";
import { storeList } from "../../src/grade/workspace/stored-list.ts";
import { type Listed, StoredSource } from "../../src/grade/workspace/stored-workspace.ts";
import { Workspace } from "../../src/grade/workspace/workspace.ts";
import { PIECE_BYTES } from "../../src/guest/listing.ts";
import { reportFolder } from "../../src/guest/report-folder.ts";
import { linesOf, maxBytesBeside, receiveFolder } from "../../src/run/attempt/receive-folder.ts";
import { ContentStore, contentDigestOf, removeUnusedContent } from "../../src/support/content-store.ts";
import { Project } from "../support/project.ts";
import { bytesUnder } from "../support/stored.ts";

const scratch = new Project();
const newPath = () => join(scratch.path, randomUUID());
const IDLE = new Redactor([]);

function write(folder: string, files: Record<string, string | Buffer>): string {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
    utimesSync(join(folder, path), 1000, 1000);
  }
  return folder;
}

async function reportOf(folder: string, known: Listed[], maxBytes = maxBytesBeside(known)): Promise<Buffer[]> {
  const [host, guest] = duplexPair();
  Readable.from(linesOf(known)).pipe(host);
  const reported = reportFolder({ folder, maxBytes }, guest).then(() => guest.end());
  const chunks: Buffer[] = await host.toArray();
  await reported;
  return chunks;
}

/** Takes a real folder through the guest's report into the store, and reads it back. */
async function store(folder: string, content: ContentStore, known: Listed[] = [], redactor = IDLE) {
  const chunks = await reportOf(folder, known);
  using batch = content.batch();
  const { files } = await receiveFolder(Readable.from(chunks), known, batch, redactor);
  const stored = { files: await storeList(files, ({ path }) => path, batch), times: [], changes: [] };
  await batch.commit();
  using workspace = new Workspace(new StoredSource("list", () => stored, content), "/workspace");
  const read = [...workspace.walk()].flatMap(([path, item]) =>
    item.type === "file" ? [[path, Buffer.concat([...workspace.chunks(item)])]] : [],
  );
  return { files, sentBytes: Buffer.concat(chunks).length, read: Object.fromEntries(read) };
}

test("runs share content, each stays whole alone, and what only one used goes with it", async () => {
  const shared = newPath();
  const [first, second] = [new ContentStore(newPath(), shared), new ContentStore(newPath(), shared)];
  const [common, own] = [randomBytes(1000), randomBytes(1000)];
  const [digest] = await Promise.all([first.put(common), second.put(common), first.put(common)]);
  const ownDigest = await first.put(own);
  assert.equal(statSync(first.pathOf(digest)).ino, statSync(second.pathOf(digest)).ino);
  assert.deepEqual(readdirSync(second.path).sort(), [digest, "claim"].sort());

  rmSync(first.path, { recursive: true });
  await new ContentStore(newPath(), shared).put(common);
  assert.ok(!existsSync(join(shared, ownDigest)));
  removeUnusedContent(shared);
  assert.ok(existsSync(join(shared, digest)));
  rmSync(shared, { recursive: true });
  assert.deepEqual(second.read(digest), common);
});

test("on a file system with no hard links, each run has a copy of its own", async (context) => {
  context.mock.method(fs, "linkSync", () => assert.fail("EPERM: operation not permitted, link"));
  syncBuiltinESMExports();
  context.after(() => {
    context.mock.restoreAll();
    syncBuiltinESMExports();
  });
  const [shared, bytes] = [newPath(), randomBytes(1000)];
  const stores = [new ContentStore(newPath(), shared), new ContentStore(newPath(), shared)];
  for (const content of stores) await content.put(bytes);
  assert.deepEqual(readdirSync(shared), ["claims"]);
  removeUnusedContent(shared);
  for (const content of stores) assert.deepEqual(content.read(contentDigestOf(bytes)), bytes);
});

test("damaged content is never read as if whole, nor handed on to a later run", async () => {
  const [shared, bytes] = [newPath(), randomBytes(1000)];
  const first = new ContentStore(newPath(), shared);
  const digest = await first.put(bytes);
  truncateSync(first.pathOf(digest), 500);
  assert.throws(() => first.read(digest), /is damaged or cut short/);
  assert.throws(() => first.read("../plan.json"), /no digest/);
  for (const later of [new ContentStore(newPath(), shared), new ContentStore(first.path, shared)]) {
    assert.deepEqual(later.read(await later.put(bytes)), bytes);
  }
});

test("any folder is read back as it is, whatever the host knew of it before", async () => {
  const name = fc.constantFrom("a", "a.b", "a-", "é", "\u{1f600}", "\uffee", "x\ny", " ");
  const path = fc
    .tuple(fc.array(name, { maxLength: 2 }), name)
    .map(([parents, last]) => [...parents, `${last}.f`].join("/"));
  const bytes = fc
    .tuple(fc.constantFrom(0, 1, 900, 9000, 20_000), fc.nat(2))
    .map(([size, fill]) => Buffer.alloc(size, fill));
  const files = fc.dictionary(path, bytes, { maxKeys: 12, noNullPrototype: true });
  const content = new ContentStore(newPath());
  await fc.assert(
    fc.asyncProperty(files, files, files, async (kept, before, after) => {
      const start = await store(write(newPath(), { ...kept, ...before }), content);
      const folder = write(newPath(), { ...kept, ...after });
      const end = await store(folder, content, start.files);
      assert.deepEqual(end.read, { ...kept, ...after });
      assert.ok((await store(folder, content, end.files)).sentBytes < 100);
    }),
    { seed: 1, numRuns: 20 },
  );
});

test("names that are not UTF-8 stay apart, from each other and from one that reads alike", {
  skip: process.platform !== "linux" && "other systems refuse such names",
}, async () => {
  const folder = write(newPath(), { "a\ufffd": "valid" });
  for (const byte of [0xfe, 0xff])
    writeFileSync(Buffer.concat([Buffer.from(`${folder}/a`), Buffer.of(byte)]), `${byte}`);
  const { read } = await store(folder, new ContentStore(newPath()));
  assert.deepEqual(Object.entries(read).map(String), ["a\ufffd,valid", "a\ufffd~2,254", "a\ufffd~3,255"]);
});

test("of many files only the changed one is sent and stored, though it keeps its size and time", async () => {
  const files = Object.fromEntries(Array.from({ length: 1500 }, (_, n) => [`d${n % 9}/f${n}`, randomBytes(600)]));
  const [folder, content] = [write(newPath(), files), new ContentStore(newPath())];
  const start = await store(folder, content);
  const before = bytesUnder(content.path);
  assert.ok(content.list().length < 100);

  const edit = { "d3/f3": randomBytes(600) };
  const end = await store(write(folder, edit), content, start.files);
  assert.deepEqual(end.read, { ...files, ...edit });
  assert.ok(end.sentBytes < 1000, `${end.sentBytes}`);
  assert.ok(bytesUnder(content.path) - before < before / 10);
});

test("a granted value is hidden in names, in small files and across the pieces of a large one", async () => {
  const secret = "tok-Zr4Hm6Pc1Gy3Ns0";
  const files = (value: string, name: string) => ({
    [name]: Buffer.from(`${value}!`),
    large: Buffer.concat([Buffer.alloc(PIECE_BYTES - 5), Buffer.from(value), Buffer.alloc(9)]),
  });
  const folder = write(newPath(), files(secret, secret));
  const { read } = await store(folder, new ContentStore(newPath()), [], new Redactor([secret]));
  const hidden = files("*".repeat(secret.length), "[redacted]");
  assert.deepEqual(Object.keys(read).sort(), Object.keys(hidden).sort());
  for (const [path, bytes] of Object.entries(hidden)) assert.ok(read[path].equals(bytes), path);
});

test("a report can name no content but the unit's own start, and one over the limit leaves nothing", async () => {
  const content = new ContentStore(newPath());
  const digest = await content.put(Buffer.from("another unit's"));
  const file = { type: "file", path: "a", mode: 0o644, size: 14, mtime: 0 };
  const receive = (...parts: (object | string)[]) => {
    const chunks = parts.map((part) => Buffer.from(typeof part === "string" ? part : `${JSON.stringify(part)}\n`));
    return receiveFolder(Readable.from(chunks), [], content.batch(), IDLE);
  };
  const malformed = [
    [{ ...file, digest }],
    [{ type: "known", index: 0, count: 1 }],
    [file, "short"],
    ["x".repeat(1e5)],
  ];
  for (const parts of malformed) await assert.rejects(receive(...parts), { cause: "sandbox", message: /malformed/ });

  const { files } = await receive({ ...file, bundle: digest, pieces: [digest] }, "its own bytes!");
  assert.ok(!JSON.stringify(files).includes(digest));
  assert.ok(JSON.stringify(files).includes(contentDigestOf("its own bytes!")));
  assert.equal(await receive({ ...file, size: 1e5 }, "x".repeat(1e5), { ...file, size: 2 ** 32 }), undefined);
  assert.deepEqual(readdirSync(content.path), [digest]);
});

test("a folder that is over the limit is refused before its bytes are sent, and hard links count once", async () => {
  const folder = write(newPath(), { a: "", b: "", c: "" });
  for (const name of ["a", "b", "c"]) truncateSync(join(folder, name), 1.5 * 2 ** 30);
  const chunks = await reportOf(folder, []);
  assert.ok(Buffer.concat(chunks).length < 100);
  using batch = new ContentStore(newPath()).batch();
  assert.equal(await receiveFolder(Readable.from(chunks), [], batch, IDLE), undefined);

  const linked = write(newPath(), { a: Buffer.alloc(5e6) });
  linkSync(join(linked, "a"), join(linked, "b"));
  assert.ok(Buffer.concat(await reportOf(linked, [], 5e6)).length > 5e6);
});

test("files that came as digests alone do not count against the limit", async () => {
  const size = 5 * 2 ** 30;
  const linesIn = (report: object) => Readable.from([Buffer.from(`${JSON.stringify(report)}\n`)]);
  const vast = { type: "file", path: "vast", mode: 0o644, size, mtime: 0, digest: contentDigestOf("vast") };
  using batch = new ContentStore(newPath()).batch();
  const start = await receiveFolder(linesIn(vast), [], batch, IDLE, true);
  assert.equal(maxBytesBeside(start.files), size + 4 * 2 ** 30);
  const end = await receiveFolder(linesIn({ type: "known", index: 0, count: 1 }), start.files, batch, IDLE);
  assert.deepEqual(end.files, start.files);
});
