import { type ImagesRequest, prepareImages } from "../../library/images.ts";
import { UnitError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { printableText } from "../output/text.ts";
import { showPreparation } from "../progress.ts";

export default async function images(flags: ImagesRequest): Promise<number> {
  try {
    for (const name of await prepareImages(".", flags, showPreparation)) console.log(name);
    return EXIT.ok;
  } catch (error) {
    if (!(error instanceof UnitError)) throw error;
    console.error(printableText(`error: ${error.message}`));
    return EXIT.unfinished;
  }
}
