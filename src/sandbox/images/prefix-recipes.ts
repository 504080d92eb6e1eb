import { randomUUID } from "node:crypto";
import { filesUnder, inlineFile } from "../../catalog/files/files.ts";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import { NODE_LOCK, PIP_LOCK, PYTHON_LOCK } from "../../catalog/harnesses/install.ts";
import { authorOfInstall, authorOfLock } from "./build-access.ts";
import { exportLine, onlineFiles } from "./host-settings.ts";
import { lockText, packageJson, pythonRequest } from "./locks.ts";
import { fetchPackage, NPM } from "./pinned-packages.ts";
import { type BuildAccess, buildFiles, type Recipe, recipe } from "./recipe.ts";

const withNpm = (access: BuildAccess) => onlineFiles(access, fetchPackage(NPM, "npm.tgz"));

/**
 * The default image with a harness's prefix: a layer for Python, one for Node.js and one for `warm`, as needed.
 * No tag depends on the harness's name, so variants of one harness share their install.
 */
export function prefixRecipe(harness: Harness, defaultImage: Recipe): Recipe {
  const { install } = harness;
  const subject = `harness "${harness.name}"`;
  const lock = (name: string) => inlineFile(name, lockText(harness, name));
  // Each layer runs on top of those before it, so one foreign lock taints them all.
  const author = () => authorOfInstall(harness);
  let image = defaultImage;

  if (install?.python) {
    const files = [...buildFiles("python", "conda.py", "relocate.py"), lock(PYTHON_LOCK), lock(PIP_LOCK)];
    const from = { IMAGE: image, TOOLS_IMAGE: toolsRecipe(defaultImage) };
    image = recipe("python", {
      subject,
      files,
      from,
      online: onlineFiles,
      author,
    });
  }
  if (install?.node) {
    const files = [...buildFiles("node", "npm.sh", "relocate.py"), packageJson(install), lock(NODE_LOCK)];
    const from = { IMAGE: image, TOOLS_IMAGE: toolsRecipe(defaultImage) };
    image = recipe("node", { subject, files, from, online: withNpm, author }, NPM);
  }
  if (install?.warm) {
    const command = [...Object.entries(harness.env).map(([name, value]) => exportLine(name, value)), install.warm];
    const files = [
      ...buildFiles("warm"),
      inlineFile("command.sh", command.join("")),
      ...filesUnder("files", harness.files),
    ];
    image = recipe("warm", { subject: `the warm-up of ${subject}`, files, from: { IMAGE: image } });
  }
  return image;
}

/** Images that hold newly resolved locks, by these names, in /lock. */
export function lockRecipes(harness: Harness, defaultImage: Recipe): { recipe: Recipe; names: string[] }[] {
  const { name, install } = harness;
  // Resolving runs the build scripts of source packages.
  const author = () => authorOfLock(harness);
  const subject = `the lock of harness "${name}"`;
  // The same request resolves differently as packages are released, so no cache may answer it.
  const unique = inlineFile("unique", randomUUID());
  const recipes = [];

  if (install?.python) {
    const files = [
      ...buildFiles("python-lock", "conda.py"),
      inlineFile("request.json", JSON.stringify(pythonRequest(install))),
      inlineFile("requirements.in", install.pip.join("\n")),
      inlineFile("constraints.in", install.constraints?.join("\n") ?? ""),
      unique,
    ];
    const parts = { subject, files, from: { IMAGE: toolsRecipe(defaultImage) }, online: onlineFiles, author };
    recipes.push({ recipe: recipe("lock", parts), names: [PYTHON_LOCK, PIP_LOCK] });
  }
  if (install?.node) {
    const files = [...buildFiles("node-lock", "npm.sh"), packageJson(install), unique];
    const parts = { subject, files, from: { IMAGE: defaultImage }, online: withNpm, author };
    recipes.push({ recipe: recipe("lock", parts), names: [NODE_LOCK] });
  }
  return recipes;
}

function toolsRecipe(defaultImage: Recipe): Recipe {
  const files = buildFiles("tools");
  return recipe("tools", {
    subject: "the tools that build prefixes",
    files,
    from: { IMAGE: defaultImage },
    online: onlineFiles,
  });
}
