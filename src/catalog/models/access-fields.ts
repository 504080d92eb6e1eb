import * as z from "zod";
import { variableNameField } from "../yaml/fields.ts";

/** The fields of an entry that say where its provider is, and how to be let in. */
export const accessFields = {
  base_url: z
    .url({ protocol: /^https?$/, error: "expected an address such as http://localhost:8000/v1" })
    .regex(/^(?![^/]*\/\/[^/]*@)/, "must not hold a password, as results record it. Use api_key_env")
    .regex(/(?<!\/(chat\/completions|responses|messages)\/?)$/, "is a whole endpoint. Keep only its base, such as /v1"),
  api_key_env: variableNameField.optional(),
};
