/** Where `scripts/test --quick` says that Docker and Chromium are. An error that names it comes from needing one. */
export const LEFT_OUT = "/left-out-of-quick-tests";
