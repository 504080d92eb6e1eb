/** A site is this page, and a folder that holds all its other files. */
export const PAGE = "index.html";
export const ASSET_FOLDER = "matrix-site";
