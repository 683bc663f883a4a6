import { appendFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import compile from '../../test/support/compile.js';
import { startLab } from '../lab.js';
import { FaultRun, LAB_OPTIONS } from './fault-run.js';
import { FAULTS } from './faults.js';
import { levels, memoryViolations } from './memory.js';

const FAULT_DURATION = 5000;

const { values } = parseArgs({
  options: {
    minutes: { type: 'string', default: '30' },
    seed: { type: 'string', default: '1' },
    logs: { type: 'string' },
  },
});
const [minutes, seed] = [Number(values.minutes), Number(values.seed)];
if (!(minutes > 0) || !Number.isInteger(seed)) {
  console.error('Usage: npm run soak -- [--minutes 30] [--seed 1] [--logs FILE]');
  process.exit(2);
}

compile();
const lab = await startLab(LAB_OPTIONS);
const faultRun = await FaultRun.start(lab, seed, FAULT_DURATION);

const problems = new Set<string>();
const say = (text: string): void => console.log(`${new Date().toISOString()} ${text}`);
function note(found: readonly string[]): void {
  for (const problem of found.filter((each) => !problems.has(each))) {
    problems.add(problem);
    say(`VIOLATION ${problem}`);
  }
}

const end = Date.now() + minutes * 60_000;
for (let round = 0; Date.now() < end; round++) {
  for (const fault of Object.keys(FAULTS)) {
    if (Date.now() >= end) break;
    await faultRun.inject(fault).then(
      (write) => say(`${fault}, at ${write?.method} ${write?.path.split('?')[0]}`),
      (error) => note([`no recovery from "${fault}": ${error}`]),
    );
    note(await faultRun.violations());
  }
  // Every other restore has no wake check before it, so that it can also fall in a night.
  if (round % 2 === 0) await faultRun.wakeCheck();
  note(await faultRun.restore());
  say('restored');
  await faultRun.context.scenario.applyPolicies();
}
note(await faultRun.violations());
note(faultRun.coverage.unseen.map((feature) => `the run never saw: ${feature}`));
// The second replica is restarted in every round, so its figures cannot show a leak.
const { memory } = faultRun.context.replicas[0];
note(memoryViolations(memory));

console.table(Object.fromEntries([...faultRun.coverage.counts].map(([what, count]) => [what, { count }])));
console.log("The first replica's memory in MiB, by sixths of the run:");
for (const measure of ['data', 'code', 'rss'] as const) {
  console.log(measure.padEnd(4), ...levels(memory, measure, 6).map((size) => size.toFixed(2).padStart(7)));
}
if (values.logs)
  for (const { process } of faultRun.context.replicas) appendFileSync(values.logs, `${process.output()}\n`);
console.log(`Seed ${seed}, ${minutes} minutes: ${problems.size} violations.`);
await lab.stop();
process.exitCode = problems.size > 0 ? 1 : 0;
