import { ASSET_FOLDER } from "../site-names.ts";

/** No inline code, no connection, no frame and no form: even text that became markup could do nothing. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src data:",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#16466b" d="M0 0h7v7H0z"/><path fill="#5fb0b7" d="M9 0h7v7H9zM0 9h7v7H0z"/><path fill="#c3e3d3" d="M9 9h7v7H9z"/></svg>`;

/** `build` keeps a browser from mixing cached files of two builds. */
export function pageHtml(build: number): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>matrix</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<link rel="stylesheet" href="${ASSET_FOLDER}/app.css?${build}">
<script defer src="${ASSET_FOLDER}/app.js?${build}"></script>
</head>
<body><noscript>This leaderboard needs JavaScript.</noscript></body>
</html>
`;
}
