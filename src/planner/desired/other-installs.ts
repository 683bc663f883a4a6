import type { Policy } from '../../model/policy.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { DesiredStatus } from './desired-state.js';

/** Its uninstall hook would suspend the policies that the remaining install needs. */
export const REMOVE_ONE_INSTALL = 'Remove one with "helm uninstall --no-hooks", as docs/install.md describes.';

/** Adds a warning for each other install, and an event when it is new. */
export function withOtherInstalls(wanted: DesiredStatus, policy: Policy, snapshot: Snapshot): DesiredStatus {
  if (snapshot.otherInstalls.size === 0) return wanted;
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
    ...wanted,
    warnings: [...new Set([...messages, ...(wanted.warnings ?? [])])],
    events: [...events, ...(wanted.events ?? [])],
  };
}
