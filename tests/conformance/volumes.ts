import assert from "node:assert/strict";
import { test } from "node:test";
import { bash, printed, type Subject } from "./subject.ts";

export function volumeTests({ start, image }: Subject): void {
  test("a volume is seen by the containers that mount it, each at its own path, and by no other", async () => {
    const shared = [
      { container: 0, path: "/seen", readOnly: true },
      { container: 1, path: "/it's written" },
    ];
    const volumes = [{ mounts: shared }, { mounts: [{ container: 1, path: "/own" }] }];
    await using sandbox = await start({ sidecars: [image], volumes });
    const [sidecar] = sandbox.sidecars;
    await bash(sidecar, `echo hello > "/it's written/shared-note"; touch /own/private-note`);
    assert.equal(await printed(sandbox, "cat /seen/shared-note; find /own /opt/matrix -name private-note"), "hello");
    assert.match((await bash(sandbox, "touch /seen/mine")).stderr.text, /Read-only/);

    await using other = await start({ volumes: [{ mounts: [{ container: 0, path: "/seen" }] }] });
    assert.equal(await printed(other, "ls -A /seen"), "");
  });

  test("a volume starts with an image's files, a sidecar's first, unless it starts empty or is in memory", async () => {
    const at = (container: number, path: string) => ({ container, path });
    await using sandbox = await start({
      sidecars: [image],
      volumes: [
        { mounts: [at(0, "/etc/apt"), at(1, "/etc/skel")] },
        { mounts: [at(0, "/etc/skel"), at(1, "/absent")] },
        { mounts: [at(0, "/var/mail")] },
        { mounts: [at(0, "/etc/dpkg")], startsEmpty: true },
        { mounts: [at(0, "/etc/default")], memoryBytes: 2 ** 20 },
      ],
    });
    assert.equal(await printed(sandbox, "ls -A /etc/apt | xargs"), ".bash_logout .bashrc .profile");
    assert.equal(await printed(sandbox.sidecars[0], "ls -A /absent | xargs"), ".bash_logout .bashrc .profile");
    const owner = "stat -c '%U:%G %a' /var/mail";
    assert.equal(await printed(sandbox, owner), await printed(sandbox.sidecars[0], owner));
    assert.equal(await printed(sandbox, "find /etc/dpkg /etc/default -mindepth 1"), "");
    assert.match((await bash(sandbox, "head -c 2000000 /dev/zero > /etc/default/large")).stderr.text, /No space/);
  });
}
