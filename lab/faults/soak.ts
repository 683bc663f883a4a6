import { appendFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import compile from '../../test/support/compile.js';
import { startLab } from '../lab.js';
import { FAULTS } from './faults.js';
import { isFlat, memoryProfile, type Sample, sampleMemory } from './memory.js';
import { Trial } from './trial.js';

const PATIENCE = 5000;
const SAMPLE_EVERY = 2000;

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
const lab = await startLab({ storage: 'json' });
const trial = await Trial.start(lab, seed, PATIENCE);
const samples = new Map(trial.stage.replicas.map((replica) => [replica, [] as Sample[]]));
const sampler = setInterval(() => {
  // A replica that is down has no memory to report.
  for (const [replica, taken] of samples) {
    sampleMemory(replica)
      .then((sample) => taken.push(sample))
      .catch(() => {});
  }
}, SAMPLE_EVERY);

const problems = new Set<string>();
const say = (text: string): void => console.log(`${new Date().toISOString()} ${text}`);
function note(found: readonly string[]): void {
  for (const problem of found.filter((each) => !problems.has(each))) {
    problems.add(problem);
    say(`VIOLATION ${problem}`);
  }
}

const end = Date.now() + minutes * 60_000;
while (Date.now() < end) {
  for (const fault of Object.keys(FAULTS)) {
    if (Date.now() >= end) break;
    await trial.suffer(fault).then(
      (write) => say(`${fault}, at ${write?.method} ${write?.path.split('?')[0]}`),
      (error) => note([`no recovery from "${fault}": ${error}`]),
    );
    note(await trial.violations());
  }
  note(await trial.restore());
  say('restored');
  await trial.stage.scenario.applyPolicies();
}
clearInterval(sampler);
note(await trial.violations());
note(trial.tally.unseen.map((feature) => `the run never saw: ${feature}`));

console.table(Object.fromEntries([...trial.tally.counts].map(([what, count]) => [what, { count }])));
for (const [replica, taken] of samples) {
  const profile = memoryProfile(taken);
  const row = (measure: keyof Sample): string => profile.map((part) => part[measure].toFixed(1)).join(' ');
  console.log(`${replica.name} replica, MiB by sixths of the run: RSS ${row('rss')}; heap ${row('heap')}`);
  console.log(`Its memory is ${isFlat(profile) ? 'flat' : 'NOT flat'}.`);
  // The other is restarted in every round, so its figures cannot show a leak.
  if (replica === trial.stage.replicas[0] && !isFlat(profile)) note([`the ${replica.name} replica's memory grew`]);
  if (values.logs) appendFileSync(values.logs, `${replica.process.output()}\n`);
}
console.log(`Seed ${seed}, ${minutes} minutes: ${problems.size} violations.`);
await lab.stop();
process.exitCode = problems.size > 0 ? 1 : 0;
