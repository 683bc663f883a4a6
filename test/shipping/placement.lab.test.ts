// This needs Helm, which comes with the lab, but no control plane.
import { expect, test } from 'vitest';
import type { KubeObject } from '../../src/model/wire.js';
import { renderChart } from '../support/chart.js';

type WithPods = KubeObject<{ template?: KubeObject<{ nodeSelector?: object }> }>;

test.each([{}, { pool: 'system' }])("the chart's pods run on Linux, with the nodeSelector %j", async (nodeSelector) => {
  const objects = (await renderChart({ crds: { install: false }, nodeSelector })) as WithPods[];
  const wanted = { 'kubernetes.io/os': 'linux', ...nodeSelector };
  expect(objects.flatMap(({ spec }) => spec?.template?.spec?.nodeSelector ?? [])).toEqual([wanted, wanted]);
});
