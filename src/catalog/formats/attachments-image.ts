import { assetPath } from "../../assets.ts";
import { listFiles } from "../files.ts";
import type { TaskImage } from "../task.ts";

/** Opens spreadsheets, documents, pictures, sound and web pages. One object, so that all its tasks share one build. */
export const ATTACHMENTS_IMAGE: TaskImage = {
  context: listFiles(assetPath("images", "attachments"), (path) => path !== "requirements.in"),
  isShipped: true,
};
