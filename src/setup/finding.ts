/** Something that `check` found. */
export interface Finding {
  /** An error stops ebbtide from doing what the policies say. A warning only makes ebbtide less effective. */
  readonly severity: 'Error' | 'Warning';
  /** The file, object or account that it is about. */
  readonly subject: string;
  /** The cause, then the fix. */
  readonly message: string;
}

export function error(subject: string, message: string): Finding {
  return { severity: 'Error', subject, message };
}

export function warning(subject: string, message: string): Finding {
  return { severity: 'Warning', subject, message };
}
