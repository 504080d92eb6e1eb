import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { GUEST_DIR } from "../../src/sandbox/layout.ts";
import { tamperingWith } from "../support/agents.ts";
import { printed, type Subject } from "./subject.ts";

export function sharedTests({ start, image }: Subject): void {
  test("root cannot change the guest, from a sandbox or from its sidecar", async () => {
    await using sandbox = await start({ sidecars: [image] });
    const describe = `cd ${GUEST_DIR}; find . -printf '%p %m %U %s %T@\\n' | sort; cksum guest.cjs`;
    const before = await printed(sandbox, describe);
    assert.match(before, /guest\.cjs/);
    for (const one of [sandbox, ...sandbox.sidecars]) {
      assert.equal(await printed(one, tamperingWith(GUEST_DIR, "guest.cjs")), "0 changed nothing");
    }
    assert.equal(await printed(sandbox, describe), before);
  });

  test("a workspace at /opt is reported, archived and replaced without what we keep there", async () => {
    await using sandbox = await start({ user: "nobody" });
    await sandbox.upload([inlineFile("/opt/app/matrix/kept", "")]);
    const reported = (await text(sandbox.report("/opt", [], true))).trim().split("\n");
    assert.deepEqual(
      reported.map((line) => JSON.parse(line).path),
      ["app", "app/matrix", "app/matrix/kept"],
    );
    const archive = await buffer(sandbox.archive("/opt"));
    assert.ok(!archive.includes("guest.cjs"));
    await sandbox.upload([inlineFile("/opt/stale", "")]);
    await sandbox.restore("/opt", Readable.from([archive]));
    assert.equal(await printed(sandbox, "ls /opt; stat -c %U /opt/app/matrix/kept"), "app\nmatrix\nnobody");
  });
}
