import manifest from "../package.json" with { type: "json" };

export const MATRIX_VERSION: string = manifest.version;
export const OLDEST_NODE = manifest.engines.node.replace(">=", "");
