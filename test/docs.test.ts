import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CORE_SCHEMA, loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { API_VERSION, POLICY_KINDS } from '../src/api/kinds.js';
import { buildProgram } from '../src/cli/program.js';
import { problemsOfPolicy } from '../src/setup/documents.js';
import { servedMetrics } from './support/served-metrics.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const filesIn = (folder: string, ending: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith(ending))
    .map((file) => join(folder, file));
const pages = ['README.md', ...filesIn('docs', '.md')];

const yamlBlocks = [
  ...pages.flatMap((page) => [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => ({ page, text }))),
  ...filesIn('examples', '.yaml').map((page) => ({ page, text: read(page) })),
];
const policies = yamlBlocks.flatMap(({ page, text }) =>
  loadAll(text, undefined, { schema: CORE_SCHEMA })
    // The chart's values hold policies too, in a shorter form.
    .flatMap(
      (document) =>
        document?.policies?.map(({ name, ...rest }) => ({ apiVersion: API_VERSION, metadata: { name }, ...rest })) ??
        document,
    )
    .filter((document) => POLICY_KINDS.includes(document?.kind))
    .map((policy) => ({ page, policy })),
);

test('the docs have an example of every kind', () => {
  expect(new Set(policies.map(({ policy }) => policy.kind))).toEqual(new Set(POLICY_KINDS));
});

test.each(policies)('$policy.kind $policy.metadata.name in $page is valid', ({ policy }) => {
  expect(problemsOfPolicy(policy)).toEqual([]);
});

test.each(pages)('the links in %s lead somewhere', (page) => {
  const anchorsOf = (path: string) =>
    [...read(path).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README links to every page', () => {
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('every command, reason code and metric is documented', () => {
  const missing = (names: string[], page: string) => names.filter((name) => !read(page).includes(`\`${name}\``));
  const commands = buildProgram({}, () => undefined).commands.map((command) => command.name());
  const codes = [...read('src/planner/core/reason.ts').matchAll(/^ {2}(?:\| )?'(\w+)'/gm)].map(([, code]) => code);
  const metrics = servedMetrics().map(({ name }) => name);
  expect(Math.min(commands.length, codes.length, metrics.length)).toBeGreaterThan(10);
  expect([...missing(commands, 'docs/commands.md'), ...missing([...codes, ...metrics], 'docs/operations.md')]).toEqual(
    [],
  );
});
