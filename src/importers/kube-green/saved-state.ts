/**
 * kube-green saves replica counts in a Secret that is deleted with its SleepInfo. ebbtide's controller reads no
 * Secrets, so the import has to help the user to keep those counts.
 */
import { z } from 'zod';
import { InputError } from '../../api/errors.js';
import type { Conversion } from '../conversion.js';
import { describeManifest, type Manifest } from '../source.js';

const asleepSchema = z.object({ operation: z.literal('SLEEP') });
const secretDataSchema = z.object({ 'original-resource-info': z.string() });
/**
 * Maps `Kind.group`, and then a name, to the merge patch that wakes that workload. Both keys end up in a shell command,
 * so the patterns allow only safe characters.
 */
const savedSchema = z.record(
  z.string().regex(/^[A-Z][-.\w]*$/),
  z.record(z.string().regex(/^[a-z0-9][-.a-z0-9]*$/), z.string()),
);

/** Gives the commands that put the counts back if the file has the Secret, and otherwise says how not to lose them. */
export function reportSavedState(
  sleepInfo: Manifest,
  namespace: string,
  secrets: readonly Manifest[],
  into: Conversion,
): void {
  const where = describeManifest(sleepInfo);
  const name = `sleepinfo-${sleepInfo.metadata.name}`;
  const secret = secrets.find(
    ({ metadata }) => metadata.name === name && (metadata.namespace ?? namespace) === namespace,
  );
  const encoded = secretDataSchema.safeParse(secret?.data).data?.['original-resource-info'];
  const remedy = `Switch while they are awake, or add the Secret ${name} to this file to get the commands that restore them.`;
  if (encoded !== undefined) {
    into.note(
      where,
      'its workloads are asleep. After deleting it, run these commands, so that ebbtide can save the counts.',
    );
    for (const command of restoreCommands(encoded, namespace, name)) into.notes.add(command);
  } else if (asleepSchema.safeParse(sleepInfo.status).success) {
    into.lose(where, `its workloads are asleep, and deleting it deletes their replica counts. ${remedy}`);
  } else {
    into.note(where, `deleting it while its workloads sleep deletes their replica counts. ${remedy}`);
  }
}

function restoreCommands(encoded: string, namespace: string, secret: string): string[] {
  return Object.entries(decode(encoded, secret)).flatMap(([kind, patches]) =>
    Object.entries(patches).map(
      ([name, patch]) =>
        `kubectl patch -n ${namespace} ${kind}/${name} --type merge -p '${patch.replaceAll("'", "'\\''")}'`,
    ),
  );
}

function decode(encoded: string, secret: string): z.output<typeof savedSchema> {
  try {
    return savedSchema.parse(JSON.parse(Buffer.from(encoded, 'base64').toString()));
  } catch {
    // The error has no `cause`, because that would quote the Secret's data.
    throw new InputError(`Secret ${secret}: original-resource-info is not as kube-green writes it. Export it again.`);
  }
}
