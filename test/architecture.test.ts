import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const SRC = fileURLToPath(new URL('../src', import.meta.url));

const CORE = ['api', 'model', 'scheduling', 'planner', 'controller'];
const upTo = (layer: string) => CORE.slice(0, CORE.indexOf(layer) + 1);
const MAY_IMPORT: Record<string, string[]> = {
  ...Object.fromEntries(CORE.map((layer) => [layer, upTo(layer)])),
  kube: upTo('model'),
  providers: upTo('model'),
  importers: upTo('model'),
  audit: upTo('planner'),
  setup: upTo('planner'),
  web: upTo('planner'),
  simulator: upTo('controller'),
  cli: [...CORE, 'kube', 'providers', 'importers', 'audit', 'setup', 'web', 'simulator'],
};

const layerOf = (path: string) => relative(SRC, path).split(sep)[0];

function wrongImports(file: string, text: string) {
  const targets = [...text.matchAll(/(?:from |import\s*\(?)'(\.[^']+)'/g)].map(([, path]) => join(dirname(file), path));
  const layer = layerOf(file);
  return targets
    .filter((target) => layerOf(target) !== layer && !MAY_IMPORT[layer]?.includes(layerOf(target)))
    .map((target) => `${relative(SRC, file)} imports ${relative(SRC, target)}`);
}

test('imports run one way', () => {
  const files = readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file));
  expect(files.flatMap((file) => wrongImports(join(SRC, file), readFileSync(join(SRC, file), 'utf8')))).toEqual([]);
});

test.each([
  ["import type { Watcher } from '../../kube/watch.js';"],
  ["const { run } = await import('../../cli/commands/run.js');"],
  ["import '../../controller/loop.js';"],
])('the check catches %s in the planner', (line) => {
  expect(wrongImports(join(SRC, 'planner/lifecycle/nodes.ts'), line)).toHaveLength(1);
});

test('docs/architecture.md describes every folder of src/', () => {
  const page = readFileSync(new URL('../docs/architecture.md', import.meta.url), 'utf8');
  const described = [...page.matchAll(/^\| `src\/(\w+)\/` /gm)].map(([, folder]) => folder);
  expect(described.toSorted()).toEqual(readdirSync(SRC).toSorted());
  expect(Object.keys(MAY_IMPORT).toSorted()).toEqual(described.toSorted());
});
