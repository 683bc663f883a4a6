/** Kubecost's cluster-turndown. */
import { z } from 'zod';
import { DAY, MINUTE } from '../api/duration.js';
import { InputError, within } from '../api/errors.js';
import { parseTimestamp } from '../api/schedule/timestamp.js';
import { Zone } from '../api/schedule/zone.js';
import type { ScheduleInput } from '../api/schedule.js';
import { formatInstant } from '../model/clock.js';
import { Conversion } from './conversion.js';
import { describeManifest, manifestsOf, readFields } from './source.js';

const PERIODS = { daily: DAY, weekly: 7 * DAY } as const;

const objectSchema = z.object({
  spec: z.strictObject({
    start: z.string(),
    end: z.string(),
    repeat: z
      .string()
      .trim()
      .toLowerCase()
      .pipe(z.enum(['', 'none', 'daily', 'weekly']))
      .optional(),
  }),
});

export function importTurndown(documents: readonly unknown[]): Conversion {
  const conversion = new Conversion();
  const schedules = manifestsOf(documents, ({ kind }) => kind === 'TurndownSchedule');
  if (schedules.length === 0) {
    throw new InputError('it contains no TurndownSchedule. Export them with "kubectl get turndownschedules -o yaml".');
  }
  for (const manifest of schedules) {
    const where = describeManifest(manifest);
    const { spec } = readFields(objectSchema, manifest, where, conversion);
    const schedule = within(where, () => scheduleOf(spec, (message) => conversion.note(where, message)));
    conversion.addPolicy(where, { kind: 'Turndown', name: manifest.metadata.name, spec: { schedule } });
  }
  conversion.note('Pools', 'only those that have a PoolPolicy shrink. "ebbtide init" prints one for each pool.');
  conversion.note(
    'Workloads',
    'StatefulSets sleep too, and running Jobs may finish. Name what must stay up, such as Prometheus, in keepAlive.',
  );
  return conversion;
}

function scheduleOf(spec: z.output<typeof objectSchema>['spec'], note: (message: string) => void): ScheduleInput {
  const utc = new Zone('UTC');
  const start = within('spec.start', () => parseTimestamp(spec.start, utc));
  const end = within('spec.end', () => parseTimestamp(spec.end, utc));
  if (end <= start) throw new InputError('spec.end must be later than spec.start, which is when the cluster goes down');
  const from = formatInstant(start);
  if (!spec.repeat || spec.repeat === 'none') return { during: [{ from, until: formatInstant(end) }] };

  const period = PERIODS[spec.repeat];
  if (end - start > period) throw new InputError(`spec.end is too far after spec.start for a ${spec.repeat} repeat`);
  if (start % MINUTE !== 0 || end % MINUTE !== 0) note('seconds are dropped, since a repeating window has none.');
  note('it repeats in UTC, as before. To follow daylight saving, set timeZone and write the hours in local time.');
  const [down, up] = [new Date(start), new Date(end)];
  const window = period === DAY ? { hours: `${clock(down)}-${clock(up)}` } : { start: weekly(down), end: weekly(up) };
  const neverUp = Math.floor(end / MINUTE) - Math.floor(start / MINUTE) === period / MINUTE;
  return neverUp ? { during: [{ from }] } : { during: [window], except: [{ until: from }] };
}

function clock(date: Date): string {
  return date.toISOString().slice(11, 16);
}

function weekly(date: Date): string {
  return `${date.getUTCMinutes()} ${date.getUTCHours()} * * ${date.getUTCDay()}`;
}
