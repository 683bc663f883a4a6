import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { scratchFile } from '../support/scratch.js';

// These need the built command, in a process with a small heap.
test.each([
  ['is too long', () => `a: ${'x'.repeat(13e7)}`, /larger than the limit of \d+ MiB for YAML/],
  ['is short, but parses into too much', () => `a: [${'{},'.repeat(1e7)}]`, /takes memory past the limit of \d+ MiB/],
])('YAML that %s is refused before Node runs out of memory', async (_, text, message) => {
  const env = { NODE_OPTIONS: '--max-old-space-size=512' };
  const result = await runCli(['plan', '-f', scratchFile('dump.yaml', text())], { env });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});
