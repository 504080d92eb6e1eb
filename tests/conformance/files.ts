import assert from "node:assert/strict";
import { hash, randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { bash, printed, type Subject } from "./subject.ts";

export function fileTests({ start }: Subject): void {
  test("binary files go in and come out unchanged, and a read stops at its limit", async () => {
    const content = randomBytes(3 * 2 ** 20);
    await using sandbox = await start();
    await sandbox.upload([
      inlineFile("/work/new/folder/é.bin", content),
      { path: "/work/tool", type: "inline", mode: 0o755, content: "#!/bin/sh\necho ran" },
      { path: "/work/link", type: "link", target: "tool" },
    ]);
    assert.equal(await printed(sandbox, "./link"), "ran");
    assert.ok((await sandbox.readFile("/work/new/folder/é.bin", 2 ** 22))?.equals(content));
    assert.deepEqual(await sandbox.readFile("/work/new/folder/é.bin", 5), content.subarray(0, 5));
    assert.equal(await sandbox.readFile("/work/absent", 5), undefined);
  });

  test("large files, odd names, links and pipes survive a trip to a fresh sandbox", async () => {
    const content = randomBytes(12 * 2 ** 20);
    await using first = await start();
    await first.upload([inlineFile("/work/large.bin", content)]);
    await bash(
      first,
      `touch -- -rf $'a\\nb' $'\\xff' ${"n".repeat(200)}; ln -s /etc/passwd link; mkfifo pipe; chmod 0 large.bin`,
    );
    await using second = await start();
    await bash(second, "touch stale");
    await second.restore("/work", Readable.from([await buffer(first.archive("/work"))]));
    const listing = "ls -AbF; readlink link; sha256sum large.bin";
    assert.equal(await printed(second, listing), await printed(first, listing));
    assert.match(await printed(second, listing), new RegExp(hash("sha256", content)));
    assert.equal(await second.readFile("/work/pipe", 10), undefined);
  });

  test("a deleted workspace is an empty archive", async () => {
    await using sandbox = await start();
    await bash(sandbox, "rm -r /work");
    assert.deepEqual(await buffer(sandbox.archive("/work")), Buffer.alloc(1024));
  });

  test("folders are removed and made, past what cannot be, and no link is followed in removing", async () => {
    await using sandbox = await start();
    const tooDeep = (name: string) => `(cd old; for _ in {1..25}; do mkdir ${name}; cd ${name}; done)`;
    await bash(
      sandbox,
      `mkdir old kept; touch file kept/file old/reward old/$'\\xff'; ln -s ../kept old/link; ln -s kept link
      ${tooDeep("a".repeat(200))}; ${tooDeep("z".repeat(200))}`,
    );
    await sandbox.changeFolders({
      remove: ["/work/absent", "/work/old", "/work/link"],
      make: [{ path: "/work/file/below" }, { path: "/work/link/own", owner: "nobody", mode: 0o700 }],
    });
    assert.equal(
      await printed(sandbox, "ls -A old | cut -c1; ls kept; stat -c '%F %U %a' link link/own"),
      "a\nz\nfile\ndirectory root 755\ndirectory nobody 700",
    );
  });

  test("a file that pytest would run unasked is put back, unless it is allowed", async () => {
    await using sandbox = await start();
    await bash(sandbox, "mkdir free; echo before | tee conftest.py free/conftest.py");
    await sandbox.rememberHooks("/work");
    await bash(sandbox, "echo after | tee conftest.py free/conftest.py");
    assert.ok((await sandbox.restoreHooks("/work", ["free/conftest.py"])).includes("/work/conftest.py"));
    assert.equal(await printed(sandbox, "cat conftest.py free/conftest.py"), "before\nafter");

    const prefixes = ["/usr", "/usr/local", "/opt/conda/envs/test", "/opt/venv", "/root/.local", "/home/ada/.local"];
    const planted = prefixes.flatMap((prefix) =>
      ["", "/site-packages", "/dist-packages"].map((end) => `${prefix}/lib/python3.99${end}/usercustomize.py`),
    );
    await sandbox.upload(planted.map((path) => inlineFile(path, "")));
    assert.deepEqual(await sandbox.restoreHooks("/work", ["conftest.py"]), planted);
  });
}
