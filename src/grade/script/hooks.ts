const HOOK = /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|(site|user)customize(\.py)?|__pycache__|[^/]*\.pyc)(\/|$)/;

/** Whether Python or pytest runs it without being asked to. */
export function isHook(path: string): boolean {
  return HOOK.test(path);
}

export function hooksIn<File extends { path: string }>(files: readonly File[]): File[] {
  return files.filter(({ path }) => isHook(path));
}
