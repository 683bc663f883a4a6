import type { LaunchRecord } from '../../model/record.js';
import type { Pool } from '../pools/pool.js';

/**
 * The part of a pool's size that ebbtide added in this launch, counting as much of the recorded resize as has happened.
 * Sizes are absolute, so whoever sets a higher one has asked for all of it, and none of it is ebbtide's any more.
 */
export function addedSize({ added, resize, reason }: LaunchRecord, size: number): LaunchRecord['added'] {
  const earlier = added && (resize?.from ?? size) <= added.to ? added : undefined;
  if (resize) {
    if (size > resize.to) return undefined;
    return { from: Math.max(0, resize.from - countOf(earlier)), to: Math.max(size, resize.from) };
  }
  // The first release kept no count. Its launches were all its own, unless they had the reason of an adopted one.
  return added || reason === 'MinNodes' ? earlier : { from: 0, to: size };
}

export function countOf(added: LaunchRecord['added']): number {
  return added ? added.to - added.from : 0;
}

/** Size that somebody else asked for counts as booting. It is recorded as a launch so that it can time out too. */
export function adoptedLaunch(now: number): LaunchRecord {
  return { reason: 'MinNodes', firstAt: now, lastAt: now };
}

/** How much of a failed launch is still to be withdrawn. */
export function withdrawable({ record: { launch }, report }: Pool): number {
  if (!report || launch?.withdrawTo === undefined) return 0;
  return Math.max(0, Math.min(countOf(addedSize(launch, report.size)), report.size - launch.withdrawTo));
}
