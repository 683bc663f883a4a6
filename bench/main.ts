import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';

const self = fileURLToPath(import.meta.url);
const all = readdirSync(new URL('.', import.meta.url)).flatMap((file) => /^(?!main\.)(.+)\.ts$/.exec(file)?.[1] ?? []);
const asked = process.argv.slice(2);
const unknown = asked.find((name) => !all.includes(name));

if (unknown) {
  console.error(`There is no benchmark ${unknown}. Choose from: ${all.join(', ')}.`);
  process.exitCode = 2;
} else if (asked.length === 1) {
  const { run }: { run(): Promise<void> } = await import(`./${asked[0]}.js`);
  await run();
} else {
  console.log(`Node ${process.version} on ${cpus().length} x ${cpus()[0]?.model}`);
  // Each benchmark gets its own process, so that none inherits another's heap or compiled code.
  for (const name of asked.length > 0 ? asked : all) {
    console.log(`\n== ${name}`);
    execFileSync(process.execPath, [...process.execArgv, self, name], { stdio: 'inherit' });
  }
}
