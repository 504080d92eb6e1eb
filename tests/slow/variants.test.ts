import { test } from "node:test";
import { assetPath } from "../../src/support/paths.ts";
import { assertSoundVariants } from "../mutate/soundness.ts";
import { Project } from "../support/project.ts";

test("every variant of the bundled suite is sound", async () => {
  const project = new Project();
  const { stdout } = await project.expect(0, "mutate", "--tasks", assetPath("tasks"));
  await assertSoundVariants(project, stdout.split("\n").length);
});
