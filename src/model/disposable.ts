import type { Meta } from './meta.js';
import { DISPOSABLE } from './names.js';
import type { Snapshot } from './snapshot.js';
import type { Claim, Volume } from './storage.js';

/** Whether the object's owner has said that its data may be lost. */
export function isDisposable(object: Pick<Meta, 'annotations'> | undefined): boolean {
  return `${object?.annotations[DISPOSABLE]}`.toLowerCase() === 'true';
}

/** Whether the volume or its StorageClass is marked as disposable. */
export function isDisposableVolume(volume: Volume | undefined, { storageClasses }: Snapshot): boolean {
  return isDisposable(volume) || isDisposable(storageClasses.get(volume?.storageClassName ?? ''));
}

/** Whether the claim, its volume or its StorageClass is marked as disposable. */
export function isDisposableClaim(claim: Claim, snapshot: Snapshot): boolean {
  return (
    isDisposable(claim) ||
    isDisposable(snapshot.storageClasses.get(claim.storageClassName ?? '')) ||
    isDisposableVolume(snapshot.volumes.get(claim.volumeName ?? ''), snapshot)
  );
}
