import { listFiles } from "../catalog/files/files.ts";
import type { TaskImage } from "../catalog/tasks/task.ts";
import { assetPath } from "../support/paths.ts";

/** Opens spreadsheets, documents, pictures, sound and web pages. One object, so that all its tasks share one build. */
export const ATTACHMENTS_IMAGE: TaskImage = {
  context: listFiles(assetPath("images", "attachments"), (path) => path !== "requirements.in"),
  isShipped: true,
};
