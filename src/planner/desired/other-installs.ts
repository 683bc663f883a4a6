import type { Policy } from '../../model/policy.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { DesiredStatus } from './desired-state.js';

/** The chart's uninstall hook would suspend the policies that the remaining install needs. */
export const REMOVE_ONE_INSTALL = 'Remove one with "helm uninstall --no-hooks", as docs/install.md describes.';

/** Adds a warning for each other install of ebbtide, and an event the first time that the warning appears. */
export function withOtherInstalls(desiredStatus: DesiredStatus, policy: Policy, snapshot: Snapshot): DesiredStatus {
  if (snapshot.otherInstalls.size === 0) return desiredStatus;
  const messages = [...snapshot.otherInstalls].map(
    (namespace) =>
      `Another install of ebbtide is running in namespace ${namespace}, besides the one in ` +
      `${snapshot.settings.namespace}, which came first and is the one that acts. ${REMOVE_ONE_INSTALL}`,
  );
  const { warnings: before } = policy.status;
  const events = messages
    .filter((message) => !(Array.isArray(before) && before.includes(message)))
    .map((message) => ({ about: policy, reason: 'SecondInstall', message, warning: true }));
  return {
    ...desiredStatus,
    warnings: [...new Set([...messages, ...(desiredStatus.warnings ?? [])])],
    events: [...events, ...(desiredStatus.events ?? [])],
  };
}
