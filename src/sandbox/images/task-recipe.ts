import type { FileEntry } from "../../catalog/files.ts";
import { type Recipe, recipe } from "./recipe.ts";

export function taskRecipe(context: readonly FileEntry[]): Recipe {
  return recipe("task", { subject: "the task's image", files: [...context], from: {}, online: async () => [] });
}
