import assert from "node:assert/strict";
import { test } from "node:test";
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
}
