import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/api/duration.js';
import { deployment, object } from '../support/objects.js';
import { MORNING, nights, simulated } from './objects.js';

const web = { kind: 'Deployment.apps', namespace: 'default', name: 'web' };
const scaler = { kind: 'ScaledObject.keda.sh', namespace: 'default', name: 'web' };

test.each([
  [2, 4],
  [20, 1],
])(
  'when KEDA is back %i minutes after the wake, a target that its old HPA clamped has %i replicas',
  async (minutes, replicas) => {
    const { sim } = simulated(['a']);
    const reportPaused = (status: string) =>
      sim.cluster.update(scaler, { status: { conditions: [{ type: 'Paused', status }] } });
    const spec = { scaleTargetRef: { name: 'web' } };
    sim.apply(
      nights(),
      deployment('web', { replicas: 4 }),
      object('keda.sh/v1alpha1', 'ScaledObject', 'default/web', { spec }),
    );
    sim.at(MORNING - HOUR, () => reportPaused('True'));
    sim.at(MORNING + MINUTE, () => sim.cluster.update(web, { spec: { replicas: 1 } }));
    sim.at(MORNING + minutes * MINUTE, () => reportPaused('False'));
    await sim.runUntil(MORNING + HOUR);
    expect(sim.cluster.find(web).spec.replicas).toBe(replicas);
    expect(sim.snapshot.marked.size).toBe(0);
  },
);
