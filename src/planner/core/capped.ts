const MAX_WARNINGS = 20;

/** Few enough warnings for a status, the last saying how many are left out. */
export function capped(warnings: readonly string[]): string[] {
  if (warnings.length <= MAX_WARNINGS) return [...warnings];
  const shown = warnings.slice(0, MAX_WARNINGS - 1);
  return [...shown, `and ${warnings.length - shown.length} more`];
}
