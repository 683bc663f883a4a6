import type { FC } from 'hono/jsx';
import { HOUR } from '../api/duration.js';
import { memo } from '../model/memo.js';
import { Chart } from './chart.js';
import { amountOf, dateOf, momentOf, timeOf } from './format.js';
import { Tabs, tabId } from './pager.js';
import { type Bar, extentOf, overlapOf, type Period } from './timeline.js';

const WINDOW = 6 * HOUR;
const MAX_WINDOWS = 140;
/** A page with more would be slow to load. */
const MAX_ROWS = 10_000;
const ID = 'window';

interface Side {
  readonly title: string;
  readonly bars: Bar[];
}

interface Window extends Period {
  readonly sides: readonly Side[];
}

/** Shows two runs over the same hours. The user picks the hours from a column chart of the whole run. */
export const SideBySide: FC<{ sides: readonly Side[] }> = ({ sides }) => {
  const all = windowsOf(sides);
  const busiest = all.reduce<Window | undefined>(
    (best, next) => (best && rowsIn(best) >= rowsIn(next) ? best : next),
    undefined,
  );
  if (!busiest) return <p class="empty">No node was ever needed.</p>;
  const windows = around(all, busiest);
  const most = Math.max(...windows.flatMap((window) => window.sides.map((side) => paidHours(side, window))));
  const tabs = windows.map((window, index) => ({
    title: `${momentOf(window.from)}: ${window.sides.map((side) => amountOf(paidHours(side, window))).join(' against ')} paid node-hours`,
    label: window.sides.map((side) => <i style={`height:${((paidHours(side, window) / most) * 100).toFixed(1)}%`} />),
    content: <WindowCharts window={window} index={index} count={windows.length} />,
  }));
  const span = `${dateOf(windows[0]?.from ?? 0)} to ${dateOf((windows.at(-1)?.until ?? 0) - 1)}`;
  return (
    <>
      <p class="caption">
        Paid node-hours from {span}
        {windows.length < all.length && ' (the busiest part of the run)'}, <b>with ebbtide</b> and{' '}
        <em>with the idle timer</em>. Choose a column to see its nodes.
      </p>
      <Tabs id={ID} look="columns" tabs={tabs} chosen={windows.indexOf(busiest)} />
    </>
  );
};

const WindowCharts: FC<{ window: Window; index: number; count: number }> = ({ window, index, count }) => (
  <>
    <nav>
      <label for={tabId(ID, Math.max(0, index - 1))}>‹ Earlier</label>
      <b>
        {momentOf(window.from)} to {timeOf(window.until)}
      </b>
      <label for={tabId(ID, Math.min(count - 1, index + 1))}>Later ›</label>
    </nav>
    <div class="sides">
      {window.sides.map((side, position) => (
        <div>
          <h3>
            {side.title} <small>{amountOf(paidHours(side, window), 1)} paid node-hours</small>
          </h3>
          <Chart id={`bars-${index}-${position}`} bars={side.bars} window={window} />
        </div>
      ))}
    </div>
  </>
);

/** Every window from the first bar to the last, each with the bars that reach into it. */
function windowsOf(sides: readonly Side[]): Window[] {
  const byIndex = new Map<number, Side[]>();
  const sidesAt = (index: number): Side[] =>
    memo(byIndex, index, () => sides.map(({ title }) => ({ title, bars: [] })));
  for (const [position, { bars }] of sides.entries()) {
    for (const bar of bars) {
      const { from, until } = extentOf(bar);
      for (let index = Math.floor(from / WINDOW); index * WINDOW < until; index++) {
        sidesAt(index)[position]?.bars.push(bar);
      }
    }
  }
  const [first, last] = [Math.min(...byIndex.keys()), Math.max(...byIndex.keys())];
  return Array.from({ length: last - first + 1 }, (_, offset) => {
    const index = first + offset;
    return { from: index * WINDOW, until: (index + 1) * WINDOW, sides: sidesAt(index) };
  });
}

/** As many neighbouring windows as a page can hold. */
function around(windows: readonly Window[], centre: Window): Window[] {
  const distance = ({ from }: Window): number => Math.abs(from - centre.from);
  let rows = 0;
  return windows
    .toSorted((a, b) => distance(a) - distance(b))
    .slice(0, MAX_WINDOWS)
    .filter((window) => {
      rows += rowsIn(window);
      return rows <= MAX_ROWS || window === centre;
    })
    .sort((a, b) => a.from - b.from);
}

function rowsIn({ sides }: Window): number {
  return sides.reduce((sum, { bars }) => sum + bars.length, 0);
}

function paidHours({ bars }: Side, window: Period): number {
  return bars.reduce((sum, bar) => sum + overlapOf(extentOf(bar), window), 0) / HOUR;
}
