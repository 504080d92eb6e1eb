import manifest from "../../package.json" with { type: "json" };

export const MATRIX_VERSION: string = manifest.version;
