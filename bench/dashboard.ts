import { MINUTE } from '../src/api/duration.js';
import { toTable } from '../src/cli/output.js';
import { listen } from '../src/cli/running/server.js';
import { dashboardRoutes } from '../src/web/routes.js';
import { launchBrowser, skipBrowser } from '../test/web/browser.js';
import { watchedCluster } from '../test/web/watched-cluster.js';
import { medianOf } from './support/figures.js';

const LOADS = 5;
const TIMING = 'JSON.parse(JSON.stringify(performance.getEntriesByType("navigation")[0]))';

interface Timing {
  readonly responseEnd: number;
  readonly loadEventStart: number;
  readonly decodedBodySize: number;
}

/** How long the live page of 1,000 nodes takes to render, and to load in Chromium: the median of five loads. */
export async function run(): Promise<void> {
  if (skipBrowser) return;
  const { sim, view } = watchedCluster(1000);
  await sim.runFor(MINUTE);
  const browser = await launchBrowser();
  const finished = new AbortController();
  const bound = await listen(dashboardRoutes(view), { hostname: '127.0.0.1', port: 0 }, finished.signal);
  const timings: Timing[] = [];
  try {
    const page = await browser.newPage();
    for (let load = 0; load < LOADS; load++) {
      await page.goto(`http://${bound}`);
      timings.push(await page.evaluate<Timing>(TIMING));
    }
  } finally {
    await browser.close();
    finished.abort();
  }
  const median = (field: keyof Timing) => medianOf(timings.map((timing) => timing[field]));
  const row = [
    `${Math.round(median('decodedBodySize') / 1000)} kB`,
    `${Math.round(median('responseEnd'))} ms`,
    `${Math.round(median('loadEventStart'))} ms`,
  ];
  console.log(toTable(['NODES', 'SIZE', 'SERVED AFTER', 'LOADED AFTER'], [['1000', ...row]]));
}
