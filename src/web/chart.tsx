import type { FC } from 'hono/jsx';
import { HOUR } from '../api/duration.js';
import { counted } from '../model/counted.js';
import { byPool } from './by-pool.js';
import { timeOf } from './format.js';
import { paged } from './pager.js';
import { type Activity, type Bar, extentOf, multiplesIn, overlapOf, type Period } from './timeline.js';

const WIDTH = 1000;
const ROWS_PER_PAGE = 40;
/** A bar with more billing ticks than this gets none, because they would blur together, as with per-second billing. */
const MAX_TICKS = 48;

export const ACTIVITY_NAMES: Readonly<Record<Activity, string>> = {
  starting: 'Booting',
  busy: 'Busy',
  idle: 'Idle, but paid for',
  draining: 'Draining',
  forfeited: 'Paid for, but gone',
  unrecorded: 'Not recorded',
};

export const Legend: FC<{ activities: readonly Activity[] }> = ({ activities }) => (
  <ul class="legend">
    {activities.map((activity) => (
      <li>
        <i class={activity} />
        {ACTIVITY_NAMES[activity]}
      </li>
    ))}
    <li>
      <i class="tick" />A charge falls due
    </li>
  </ul>
);

/** One bar per node, by pool. What lies past `now` is only planned, and is drawn paler. */
export const Chart: FC<{ id: string; bars: readonly Bar[]; window: Period; now?: number }> = (props) => {
  const { id, window, now } = props;
  const bars = props.bars.filter((bar) => overlapOf(extentOf(bar), window) > 0);
  if (bars.length === 0) return <p class="empty">No nodes.</p>;
  const style = now === undefined ? undefined : `--now:${xOf(now, window) / WIDTH}`;
  return (
    <div class={now === undefined ? 'chart' : 'chart live'} style={style}>
      <Axis window={window} now={now} />
      {byPool(bars, ({ pool }) => pool).map(([pool, poolBars], index) => (
        <div class="pool">
          <h4>
            {pool} <small>{counted(poolBars.length, 'node')}</small>
          </h4>
          {paged(`${id}-${index}`, poolBars, ROWS_PER_PAGE, (page) => (
            <div class="rows">
              {page.map((bar) => (
                <Row bar={bar} window={window} />
              ))}
            </div>
          ))}
        </div>
      ))}
    </div>
  );
};

const Axis: FC<{ window: Period; now?: number }> = ({ window, now }) => {
  const left = (instant: number): string => `left:${xOf(instant, window) / 10}%`;
  return (
    <div class="axis">
      {multiplesIn(window, 0, HOUR).map((hour) => (
        <span style={left(hour)}>{timeOf(hour)}</span>
      ))}
      {now !== undefined && <b style={left(now)}>now</b>}
    </div>
  );
};

/** One path for each activity keeps a page of a thousand nodes small. */
const Row: FC<{ bar: Bar; window: Period }> = ({ bar, window }) => {
  const phases = bar.phases.filter((phase) => overlapOf(phase, window) > 0);
  const activities = [...new Set(phases.map(({ activity }) => activity))];
  const outline = (activity: Activity): string => {
    const [top, bottom] = activity === 'forfeited' ? [6, 10] : [3, 13];
    const box = ({ from, until }: Period): string =>
      `M${xOf(from, window)} ${top}H${xOf(until, window)}V${bottom}H${xOf(from, window)}z`;
    return phases.map((phase) => (phase.activity === activity ? box(phase) : '')).join('');
  };
  const ticks = ticksOf(bar, window).map((instant) => `M${xOf(instant, window)} 1V15`);
  const summary = activities.map((activity) => ACTIVITY_NAMES[activity].toLowerCase()).join('; ');
  return (
    <div class="row" title={`${bar.node}: ${summary}`}>
      <span>{bar.node}</span>
      <svg viewBox={`0 0 ${WIDTH} 16`} preserveAspectRatio="none" role="img" aria-label={summary}>
        {activities.map((activity) => (
          <path class={activity} d={outline(activity)} />
        ))}
        {ticks.length > 0 && <path class="tick" d={ticks.join('')} />}
      </svg>
    </div>
  );
};

function ticksOf(bar: Bar, window: Period): number[] {
  if (!bar.charges || (window.until - window.from) / bar.charges.period > MAX_TICKS) return [];
  const { from, until } = extentOf(bar);
  const shown = { from: Math.max(from, window.from), until: Math.min(until, window.until) };
  return multiplesIn(shown, bar.charges.origin, bar.charges.period);
}

function xOf(instant: number, { from, until }: Period): number {
  return Math.round(Math.min(1, Math.max(0, (instant - from) / (until - from))) * WIDTH * 10) / 10;
}
