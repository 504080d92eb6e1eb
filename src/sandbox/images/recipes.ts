import { describeFile, type FileEntry } from "../../catalog/files/files.ts";
import { assetPath } from "../../support/paths.ts";
import { onlineFiles } from "./host-settings.ts";
import { fetchPackage, nodePackage } from "./pinned-packages.ts";
import { type BuildAccess, buildFiles, type ExistingImage, type Recipe, recipe } from "./recipe.ts";

export function defaultRecipe(base: ExistingImage): Recipe {
  const node = nodePackage(base.platform);
  const parts = {
    subject: "the default image",
    files: buildFiles("default", "relocate.py"),
    from: { BASE_IMAGE: base },
    online: (access: BuildAccess) => onlineFiles(access, fetchPackage(node, "node.tgz")),
  };
  return recipe("default", parts, node);
}

export function shippedTaskRecipe(files: FileEntry[], base: ExistingImage): Recipe {
  return recipe("task", { subject: "the task's image", files, from: { MATRIX_BASE_IMAGE: base }, online: onlineFiles });
}

export function guestRecipe(defaultImage: Recipe): Recipe {
  const bundles = ["guest.cjs", "guest-snapshot.cjs"].map((name) => describeFile(assetPath("dist", name), name));
  return recipe("guest", {
    subject: "the guest",
    files: [...buildFiles("guest"), ...bundles],
    from: { IMAGE: defaultImage },
  });
}
