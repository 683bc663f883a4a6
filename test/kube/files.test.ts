import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { readDocuments, readObjects } from '../../src/kube/files.js';
import type { KubeObject } from '../../src/model/wire.js';
import { refusal } from '../support/refusal.js';
import { scratch, scratchFile } from '../support/scratch.js';
import { hasSharedData, sharedData } from '../support/shared-data.js';

const pod = (name: string) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: { odd: ['é"\\', '],{'] } });
const [a, b] = [pod('a'), pod('b')];
const list = { apiVersion: 'v1', items: [a, b], kind: 'List' };
const bare = [a, b].map(({ metadata, spec }) => ({ metadata, spec }));
const json = (value: unknown) => JSON.stringify(value, undefined, 2);

function inChunks(content: string | Buffer, size: number) {
  const bytes = Buffer.from(content);
  const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) => index * size);
  return Readable.from(starts.map((start) => bytes.subarray(start, start + size)));
}

async function read(paths: string[], stdin: Readable = Readable.from([])) {
  const objects: KubeObject[] = [];
  await readObjects(paths, stdin, (object) => objects.push(object));
  return objects;
}

const piped = (content: string | Buffer, size = 65_536) => read(['-'], inChunks(content, size));

describe('forms', () => {
  test.each([
    ['a JSON list', json(list)],
    ['a compact JSON list', JSON.stringify(list)],
    ['a JSON array', json([a, b])],
    ['concatenated JSON', json(a) + json({ ...list, items: [b] })],
    ['JSON lines', `${JSON.stringify(a)}\n${JSON.stringify(b)}\n`],
    ['JSON between YAML separators', `${json(a)}\n---\n${json(b)}`],
    ['JSON and then YAML', `${json(a)}\n${dump(b)}`],
    ['a typed list', json({ kind: 'PodList', apiVersion: 'v1', items: bare })],
    ['a typed list that names its kind last', json({ apiVersion: 'v1', items: bare, kind: 'PodList' })],
    ['a list of lists', json({ ...list, items: [{ kind: 'PodList', apiVersion: 'v1', items: bare }] })],
    ['a list after empty ones', json({ ...list, items: [] }) + json({ ...list, items: null }) + json(list)],
    ['a list with other arrays', json({ before: [[1], { items: [2] }], ...list, after: [3] })],
    ['JSON with a byte order mark and CRLF', `\uFEFF${json(list).replaceAll('\n', '\r\n')}`],
    ['YAML documents, some empty', `---\n# nothing\n---\n${dump(a)}---\n\n---\n${dump(b)}...\n`],
    ['a YAML list', dump(list)],
    ['a typed YAML list', dump({ apiVersion: 'v1', items: bare, kind: 'PodList' })],
    ['YAML in braces', dump(list, { flowLevel: 0 })],
    ['YAML with a byte order mark and CRLF', `\uFEFF${dump(list).replaceAll('\n', '\r\n')}`],
  ])('reads %s', async (_, content) => {
    expect(await piped(content)).toEqual([a, b]);
    expect(await piped(content, 1)).toEqual([a, b]);
  });

  test('agrees with JSON.parse, however the bytes are split', async () => {
    const specs = fc.array(fc.jsonValue({ maxDepth: 4, stringUnit: fc.constantFrom(...'"\\[]{},:é😀\n a') }));
    await fc.assert(
      fc.asyncProperty(specs, fc.integer({ min: 1, max: 40 }), fc.nat(4), async (values, size, indent) => {
        const items = values.map((spec) => ({ ...a, spec }));
        const text = JSON.stringify({ padding: 'x'.repeat(256), ...list, items }, undefined, indent);
        expect(await piped(text, size)).toEqual(JSON.parse(text).items);
      }),
      { seed: 2, numRuns: 200 },
    );
  });

  test('never accepts a damaged dump that JSON.parse refuses', async () => {
    const text = JSON.stringify(list);
    for (let at = 2; at < text.length; at++) {
      for (const damage of ['', ',', ']', '"']) {
        const damaged = text.slice(0, at) + damage + text.slice(at + 1);
        const expected = await (async () => JSON.parse(damaged))().catch(() => undefined);
        if (expected === undefined) await refusal(piped(damaged));
      }
    }
  });

  test('times, dates and "on" stay text; merge keys and file modes work as in kubectl', async () => {
    const text = 'base: &base {at: 17:00, day: 2026-01-02}\nspec: {<<: *base, state: on, mode: 0644, n: 010x, z: 0}';
    expect(await readDocuments('-', inChunks(text, 99))).toMatchObject([
      { spec: { at: '17:00', day: '2026-01-02', state: 'on', mode: 420, n: '010x', z: 0 } },
    ]);
  });

  test.each([
    ['JSON', json({ items: [1, { x: 2 }], y: 3 }) + json([{ z: 4 }])],
    ['YAML', 'items: [1, {x: 2}]\ny: 3\n---\n---\n- z: 4'],
  ])("readDocuments gives another tool's %s as it stands", async (_, text) => {
    expect(await readDocuments('-', inChunks(text, 7))).toEqual([{ items: [1, { x: 2 }], y: 3 }, [{ z: 4 }]]);
  });

  test('reads a folder in order, at any depth, without the files of other tools', async () => {
    const root = scratch({
      'b/pod.json.gz': gzipSync(json(b)),
      'a.YML': dump(a),
      'empty.yaml': '',
      'kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {name: k}',
      'patch.json': json([{ op: 'remove', path: '/spec' }]),
      'values.yaml': 'replicas: 3',
      'README.md': '# {',
      '.git/c.yaml': dump(pod('c')),
    });
    const seen: string[] = [];
    await readObjects([root], Readable.from([]), (object, file) => seen.push(`${file} ${object.metadata.name}`));
    expect(seen).toEqual([`${join(root, 'a.YML')} a`, `${join(root, 'b/pod.json.gz')} b`]);
  });

  test.skipIf(!hasSharedData)('reads real manifests and a real dump', async () => {
    const count = (objects: KubeObject[], kind: string) => objects.filter((object) => object.kind === kind).length;
    expect(count(await read([sharedData('manifests')]), 'Deployment')).toBe(19);
    expect(count(await read([sharedData('snapshots/fragmented-60.json.gz')]), 'Node')).toBe(60);
  });
});

describe('bad input', () => {
  const laughs = Array.from({ length: 40 }, (_, n) => `l${n + 1}: &l${n + 1} [*l${n}, *l${n}, *l${n}]`).join('\n');

  test.each([
    ['nothing', '\n# no objects\n', /^stdin is empty/],
    ['a table', 'NAME READY\nweb 1/1', /^stdin:1: this is not a Kubernetes object/],
    ['no kind', `${dump(a)}---\n\nmetadata: {name: x}`, /^stdin:11: the object "x" has no "kind"/],
    ['no name', 'kind: List\nitems:\n- {apiVersion: v1, kind: Pod}', /^stdin:3: this Pod has no "metadata.name"/],
    ['no name in JSON', json({ items: [a, { kind: 'Pod' }] }), /^stdin:16: this Pod has no "metadata.name"/],
    ['no version', 'kind: Pod\nmetadata: {name: x}', /Pod x has no "apiVersion"/],
    ['a number for a name', 'kind: Pod\nmetadata: {name: 12}', /must be text. Put it in quotes/],
    ['an untyped item in a plain list', json({ ...list, items: bare }), /^stdin:4: the object "a" has no "kind"/],
    ['a kustomization', 'kind: Kustomization\nresources: []', /kubectl kustomize/],
    ['a kind in lower case', dump({ ...a, kind: 'pod' }), /Write "apiVersion: v1" and "kind: Pod"/],
    ['a kind with a stray character', dump({ ...a, kind: 'Pod ' }), /"kind: Pod"/],
    ['a kind in the wrong group', dump({ ...a, kind: 'Deployment' }), /"apiVersion: apps\/v1"/],
    ['a Markdown fence', `\`\`\`yaml\n${dump(a)}\`\`\``, /Markdown/],
    ['non-breaking spaces', 'kind:\u00a0Pod\nspec: {}', /non-breaking/],
    ['a comment in JSON', '{\n// note\n"a": 1,\n"b": 2\n}\n}', /has \/\/ comments/],
    ['a tab', 'kind: Pod\nmetadata:\n\tname: x', /^stdin:3: not valid YAML: tab/],
    ['a repeated key', 'kind: Pod\nkind: Node', /^stdin:2: not valid YAML: duplicated/],
    ['a Helm template', 'kind: Pod\n{{- if .Values.x }}\nspec: {}', /helm template/],
    ['a trailing comma', '{"items": [\n{\n"kind": "Pod",\n}]}', /^stdin:4: not valid JSON/],
    ['a missing quote', '{\n"kind": "Pod,\n"spec": {}}', /^stdin:2: not valid JSON/],
    ['a bare word', '{"items": [\n\n{"token": hunter2}]}', /^stdin:3: not valid JSON(?!.*hunter2)/],
    ['a dump cut short', json(list).slice(0, -60), /^stdin:2\d: the JSON ends in mid-document/],
    ['UTF-16', Buffer.from(`\uFEFF${json(list)}`, 'utf16le'), /not UTF-8/],
    ['an alias bomb', `l0: &l0 x\n${laughs}`, /aliases expand too far/],
    ['a long string repeated', `a: &a ${'x'.repeat(1e6)}\nb: [${'*a,'.repeat(99)}]`, /aliases expand too far/],
    ['an unknown alias', 'kind: Pod\ntoken: *hunter2', /^stdin:2: not valid YAML(?!.*hunter2).*in quotes/],
    ['an alias of itself', 'a: &a [*a]', /into themselves/],
    ['absurd nesting in YAML', `a: ${'['.repeat(1e5)}`, /nesting exceeded/],
    ['absurd nesting in JSON', `{"a": ${'['.repeat(1e5)}`, /nests deeper than 100/],
  ])('refuses %s', async (_, content, message) => {
    expect(await refusal(piped(content))).toMatch(message);
  });

  test.each([
    ['JSON object', '{"a": "', /limit of 32 MiB/],
    ['YAML file', 'a: ', /limit of 256 MiB/],
  ])('stops reading an endless %s', async (_, start, message) => {
    function* endless() {
      yield start;
      for (const filler = Buffer.alloc(1 << 20, 'x'); ; ) yield filler;
    }
    expect(await refusal(read(['-'], Readable.from(endless())))).toMatch(message);
  });

  test.each([
    ['absent.yaml', /absent.yaml: there is no such file/],
    ['plain.json.gz', /not gzip data/],
    ['short.json.gz', /cut short/],
    ['docs', /contains no .yaml/],
    ['nameless', /policy.yaml:1: this Turndown has no "metadata.name"/],
  ])('names what is wrong with %s', async (name, message) => {
    const root = scratch({
      'plain.json.gz': json(list),
      'short.json.gz': gzipSync(json(list)).subarray(0, 40),
      'docs/README.md': '',
      'nameless/policy.yaml': 'apiVersion: ebbtide.dev/v1alpha1\nkind: Turndown',
    });
    expect(await refusal(read([join(root, name)]))).toMatch(message);
  });

  test('refuses a file over the limit without reading it', async () => {
    const file = scratchFile('huge.json', '');
    truncateSync(file, 2 ** 33 + 1);
    expect(await refusal(read([file]))).toMatch(/limit of 8 GiB/);
  });

  test('refuses to read stdin twice', async () => {
    expect(await refusal(read(['-', '-']))).toMatch(/only once/);
  });
});
