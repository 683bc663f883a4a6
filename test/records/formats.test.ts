import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { POLICY_KINDS, parsePolicy } from '../../src/api/kinds.js';
import { OVERRIDE_ANNOTATION, overridesOf, overridesSchema, serializeOverrides } from '../../src/model/override.js';
import { parseRecord, RECORD_ANNOTATION, recordSchema, serializeRecord } from '../../src/model/record.js';
import { refOf } from '../../src/model/wire.js';
import { clusterApiProvider } from '../../src/providers/cluster-api/provider.js';
import { karpenterProvider } from '../../src/providers/karpenter/provider.js';
import { MemoryCluster } from '../../src/simulator/memory-cluster.js';
import { annotated, label, STORED } from './fixtures.js';

test.each(annotated(RECORD_ANNOTATION))('the record on %s is read whole and written back the same', (_, text) => {
  expect(JSON.parse(serializeRecord(parseRecord(text)))).toEqual(JSON.parse(text));
});

test.each(annotated(OVERRIDE_ANNOTATION))('the overrides on %s are read whole and written back the same', (_, text) => {
  const overrides = overridesOf({ annotations: { [OVERRIDE_ANNOTATION]: text } });
  expect(JSON.parse(serializeOverrides(overrides))).toEqual(JSON.parse(text));
});

test.each(POLICY_KINDS)('a stored %s is still valid', (kind) => {
  const policies = STORED.filter((object) => object.kind === kind);
  expect(policies).not.toEqual([]);
  for (const { spec } of policies) expect(parsePolicy(kind, spec)).toEqual({ spec: expect.anything() });
});

/** The fields and enumerated values of a JSON Schema that none of the values has. */
function uncovered(schema, values: unknown[], path = ''): string[] {
  if (values.length === 0) return [path];
  if (schema.enum) return schema.enum.filter((each) => !values.includes(each)).map((each) => `${path}=${each}`);
  if (schema.items) return uncovered(schema.items, values.flat(), `${path}[]`);
  if (schema.additionalProperties) return uncovered(schema.additionalProperties, values.flatMap(Object.values), path);
  return Object.entries(schema.properties ?? {}).flatMap(([key, field]) =>
    uncovered(
      field,
      values.map((value) => value[key]).filter((value) => value !== undefined),
      `${path}.${key}`,
    ),
  );
}

const gapsIn = (schema: z.ZodType, key: string) =>
  uncovered(
    z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }),
    annotated(key).map(([, text]) => JSON.parse(text)),
  );

describe('the fixtures in test/fixtures/records', () => {
  test('have every field and value of a record', () => {
    expect(gapsIn(recordSchema, RECORD_ANNOTATION)).toEqual([]);
  });

  test('have every field and value of an override', () => {
    expect(gapsIn(overridesSchema, OVERRIDE_ANNOTATION)).toEqual([]);
  });

  test('are reported as incomplete when a schema gains a field or a value', () => {
    const removal = z.object({
      phase: z.enum(['Waiting', 'Paused']),
      evictions: z.array(z.object({ by: z.string() })),
    });
    expect(gapsIn(recordSchema.extend({ removal, mood: z.string().optional() }), RECORD_ANNOTATION)).toEqual([
      '.removal.phase=Paused',
      '.removal.evictions[].by',
      '.mood',
    ]);
  });
});

describe('the annotations that a provider wrote', () => {
  function storedCluster() {
    const cluster = new MemoryCluster({ now: () => 0 });
    for (const object of STORED) cluster.add(object);
    return { cluster, find: (name: string) => cluster.find(refOf(STORED.find((object) => label(object) === name))) };
  }

  test("on a MachineDeployment and its Machine are read as bounds, and as ebbtide's own marks", async () => {
    const { cluster, find } = storedCluster();
    const provider = clusterApiProvider(cluster, { namespace: 'default', machineDeployment: 'workers' });
    const report = await provider.describe();
    expect(report).toMatchObject({ bounds: { min: 1, max: 30 }, busy: undefined, instances: [{ state: 'Running' }] });

    await provider.withdraw();
    await provider.setBounds(report.bounds);
    expect(find('Machine workers-4').metadata.annotations ?? {}).toEqual({});
    expect(find('MachineDeployment workers').metadata.annotations).toEqual({
      'ebbtide.dev/min-size': '1',
      'ebbtide.dev/max-size': '30',
    });
  });

  test('on a static NodePool are read as a removal, which is then finished', async () => {
    const { cluster, find } = storedCluster();
    await karpenterProvider(cluster, { nodePool: 'static' }).grow(2, 2);
    expect(find('NodePool static').spec).toEqual({ replicas: 2, limits: { nodes: '20' } });
    expect(find('NodePool static').metadata.annotations ?? {}).toEqual({});
  });

  test('on a capped NodePool are written back the same, and give the limits from before the cap', async () => {
    const { cluster, find } = storedCluster();
    const provider = karpenterProvider(cluster, { nodePool: 'dynamic' });
    const { spec, metadata } = find('NodePool dynamic');
    await provider.setBounds((await provider.describe()).bounds);
    expect(find('NodePool dynamic')).toMatchObject({ spec, metadata: { annotations: metadata.annotations } });

    await provider.setBounds({ min: 0 });
    expect(find('NodePool dynamic').spec).toEqual({ limits: { cpu: '400', memory: '1600Gi' } });
  });
});
