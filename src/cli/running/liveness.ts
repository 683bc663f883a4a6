import { SECOND } from '../../api/duration.js';
import { type Heartbeat, Heartbeats } from '../../kube/heartbeats.js';
import type { Clock } from '../../model/clock.js';
import { type Cluster, isClusterFault } from '../../model/cluster.js';
import { sameJson } from '../../model/json.js';
import { type Policy, reducePolicy } from '../../model/policy.js';
import { REMOVE_ONE_INSTALL } from '../../planner/index.js';
import { error, type Finding } from '../../setup/finding.js';

const POLL = SECOND / 4;
/** Time for a controller that is just starting to take its lease. */
const SHORTEST_WAIT = 3 * SECOND;
/** Time for a standby to take over from a leader that has just died. */
const LONGEST_WAIT = 20 * SECOND;

export const NO_CONTROLLER =
  'No ebbtide controller is running, so nothing will happen yet. The override is saved, and a controller will act on ' +
  'it when it starts. Check its pods with "kubectl get pods -A -l app.kubernetes.io/name=ebbtide".';

/**
 * Waits for a sign of a running controller: a lease that is renewed, or a new status on one of the turndowns.
 * `turndowns` are the objects as they were before the override was written. `expectsNewStatus` says whether the
 * override changes any status at all.
 */
export async function isControllerAlive(
  cluster: Cluster,
  clock: Clock,
  turndowns: readonly Policy[],
  expectsNewStatus: boolean,
): Promise<boolean> {
  const heartbeats = new Heartbeats(cluster, clock);
  const startedAt = clock.now();
  for (;;) {
    const beats = await listenIfAllowed(heartbeats);
    if (beats?.some(({ isProven }) => isProven) || (await hasAnswered(cluster, turndowns))) return true;
    // A user who may not list leases can only watch the status. If that is not due to change, assume that all is well.
    if (!beats && !expectsNewStatus) return true;
    const timeout = !beats || beats.some(({ isHeld }) => isHeld) ? LONGEST_WAIT : SHORTEST_WAIT;
    if (clock.now() - startedAt >= timeout) return false;
    await clock.sleep(POLL);
  }
}

async function hasAnswered(cluster: Cluster, turndowns: readonly Policy[]): Promise<boolean> {
  for (const before of turndowns) {
    const found = await cluster.get(before);
    if (found && !sameJson(reducePolicy('Turndown', found).status.overrides, before.status.overrides)) return true;
  }
  return false;
}

/** Watches the leases of all installs until it is clear whether more than one of them is being renewed. */
export async function checkSingleInstall(cluster: Cluster, clock: Clock): Promise<Finding[]> {
  const heartbeats = new Heartbeats(cluster, clock);
  const deadline = clock.now() + LONGEST_WAIT;
  for (;;) {
    const held = (await listenIfAllowed(heartbeats))?.filter(({ isHeld }) => isHeld) ?? [];
    const running = held.flatMap(({ namespace, isProven }) => (isProven ? namespace : [])).sort();
    if (running.length > 1) {
      const message = `Each runs a controller, and only the one that came first acts. ${REMOVE_ONE_INSTALL}`;
      return [error(`The installs in namespaces ${running.join(' and ')}`, message)];
    }
    if (held.length < 2 || clock.now() >= deadline) return [];
    await clock.sleep(POLL);
  }
}

function listenIfAllowed(heartbeats: Heartbeats): Promise<Heartbeat[] | undefined> {
  return heartbeats.listen().catch((cause: unknown) => {
    if (isClusterFault(cause, 'Forbidden')) return undefined;
    throw cause;
  });
}
