import { createInterface } from 'node:readline';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { spawnTethered, terminate } from '../../lab/process.js';
import { MINUTE } from '../../src/api/duration.js';
import { SimulationPage } from '../../src/cli/simulation/page.js';
import { compare } from '../../src/simulator/compare.js';
import { scenarioOf } from '../../src/simulator/scenario.js';
import { parseTrace } from '../../src/simulator/trace/trace.js';
import { renderLivePage, renderPlanPage } from '../../src/web/plan-page.js';
import { cliPath } from '../support/cli.js';
import { policy } from '../support/objects.js';
import { launchBrowser, skipBrowser } from './browser.js';
import { watchedCluster } from './watched-cluster.js';

const MARKUP = `"><img src=x onerror=alert(1)></svg><script>alert(2)</script>&amp;'`;
const PHONE = { viewport: { width: 360, height: 740 } };

async function viewOf(size: number, minutes: number, nameOf?: (index: number) => string) {
  const { sim, view } = watchedCluster(size, nameOf);
  await sim.runFor(minutes * MINUTE);
  const current = view();
  if (!current) throw new Error('The controller made no pass');
  return current;
}

describe.skipIf(skipBrowser)('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  }, 120_000);
  afterAll(() => browser?.close());

  /** The test fails if the page asks for anything, or breaks its own content policy. */
  async function open(source: string, options: BrowserContextOptions = {}) {
    const page = await browser.newPage(options);
    const problems: string[] = [];
    page.on('request', (request) => request.isNavigationRequest() || problems.push(request.url()));
    page.on('console', (message) => problems.push(message.text()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await (source.startsWith('http') ? page.goto(source) : page.setContent(source));
    return page;
  }

  const overflow = (page: Page) =>
    page.evaluate('document.documentElement.scrollWidth - document.documentElement.clientWidth');
  const shown = (page: Page, selector: string) => page.locator(`${selector}:visible`).allTextContents();

  test('the plan shows the cost, a bar and a verdict for each node, and the week', async () => {
    const { snapshot, plan } = await viewOf(4, 1);
    const page = await open(renderPlanPage(snapshot, plan));
    expect(await shown(page, '#headline strong')).toEqual(['2.00', '1.00', '50% less']);
    expect(await shown(page, '.row span')).toEqual(['node-1', 'node-0', 'node-3', 'node-2']);
    const painted = (row: number) =>
      page
        .locator('.row')
        .nth(row)
        .locator('path')
        .evaluateAll((paths) => paths.map((path) => path.getAttribute('class')));
    expect(await painted(0)).toEqual(expect.arrayContaining(['idle', 'draining', 'tick']));
    expect(await painted(1)).toEqual(['unrecorded', 'busy', 'tick']);
    expect(await shown(page, '.badge')).toEqual(['Hold', 'Keep', 'Hold', 'Keep']);
    expect(await shown(page, '.schedule p')).toEqual(['Turndown nights down from Mon 2 Mar 19:00 UTC.']);
  });

  test('names that hold markup stay text, on the live page and on a phone', async () => {
    const view = await viewOf(8, 45, (index) => `${MARKUP}${'x'.repeat(150)}${index}`);
    const page = await open(renderLivePage({ ...view, warnings: [MARKUP] }), PHONE);
    expect(await page.locator('img, script').count()).toBe(0);
    for (const place of ['.row span', '#nodes tbody th', '#actions tbody th', '.warnings li']) {
      expect((await shown(page, place)).join()).toContain(MARKUP);
    }
    expect(await page.locator('.row').first().getAttribute('title')).toContain(MARKUP);
    expect(await overflow(page)).toBe(0);
  });

  test("names that hold markup stay text on a simulation's page", async () => {
    const spec = { nodeSelector: {}, autoscaler: 'None', template: { allocatable: { cpu: 4, memory: '4Gi' } } };
    const name = `"${MARKUP.replaceAll('"', '""')}"`;
    const trace = parseTrace('t', `name,start,end,cpu,memory\n${name},0,60,1,1Gi\n${name},0,60,9,1Gi`);
    const scenario = scenarioOf([policy('PoolPolicy', 'pool', spec)], trace, {
      boot: 0,
      shutdown: 0,
    });
    const simulation = new SimulationPage(scenario, MARKUP);
    const page = await open(simulation.render(await compare(scenario, [MINUTE], simulation)), PHONE);
    expect(await page.locator('img, script').count()).toBe(0);
    for (const place of ['header p', '.warnings li']) expect((await shown(page, place)).join()).toContain(MARKUP);
    expect(await overflow(page)).toBe(0);
  });

  test.for(['light', 'dark'] as const)('text stands out from its background in %s', async (colorScheme) => {
    const page = await open(renderLivePage(await viewOf(4, 1)), { colorScheme });
    const luminance = async (selector: string, property: string) => {
      const colour = await page.evaluate<string>(`getComputedStyle(document.querySelector('${selector}')).${property}`);
      const [red = 0, green = 0, blue = 0] = (colour.match(/\d+/g) ?? []).map(
        (part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4,
      );
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const card = await luminance('section', 'backgroundColor');
    expect(card > 0.5).toBe(colorScheme === 'light');
    for (const selector of ['h2', '.lead', '.row span', '.good strong']) {
      const ratio = (await luminance(selector, 'color')) / card;
      expect(Math.max(ratio, 1 / ratio)).toBeGreaterThan(4.5);
    }
  });

  test('a thousand nodes are grouped and paged, and each can be reached', async () => {
    const html = renderLivePage(await viewOf(1000, 0));
    expect(html.length).toBeLessThan(1_000_000);
    const page = await open(html, PHONE);
    expect(await shown(page, 'h4')).toEqual(['batch 500 nodes', 'web 500 nodes']);
    expect([await page.locator('.row').count(), (await shown(page, '.row')).length]).toEqual([1000, 80]);
    await page.locator('#nodes label[title="476 to 500 of 500"]').last().click();
    expect(await shown(page, '#nodes tbody th')).toContain('node-998');
    expect(await overflow(page)).toBe(0);
  });

  test('demo --serve tells of every feature, and serves a week to page through', { timeout: 180_000 }, async () => {
    const demo = spawnTethered(process.execPath, [cliPath(), 'demo', '--serve', '--listen', '127.0.0.1:0']);
    onTestFinished(() => terminate(demo));
    let story = '';
    demo.stdout?.on('data', (text) => {
      story += text;
    });
    let url = '';
    for await (const line of demo.stderr ? createInterface({ input: demo.stderr }) : []) {
      url = /http:\S+\d/.exec(line)?.[0] ?? '';
      if (url) break;
    }
    const page = await open(url);
    const [ours = 0, theirs = 0] = (await shown(page, '#headline strong')).map(Number);
    expect(ours).toBeLessThan(theirs);
    expect(story).toMatch(new RegExp(`Cost +${ours.toFixed(2)} +${theirs.toFixed(2)}`));
    for (const feature of ['Billing hours', 'Turndown', 'Return to spot']) {
      const [, used, otherwise] = new RegExp(`${feature} .*: (\\d+), against ([\\d,]+)`).exec(story) ?? [];
      expect(Number(used)).toBeLessThan(Number(otherwise?.replace(',', '')));
    }
    expect(story).toMatch(
      /kept warm for (49|50) office hours.*kept free for [45]\d hours.*on 1 node, with 0 evictions/s,
    );

    const before = await shown(page, 'nav b');
    await page.locator('nav label:visible').last().click();
    expect(await shown(page, 'nav b')).toHaveLength(1);
    expect(await shown(page, 'nav b')).not.toEqual(before);
    expect(await page.locator('.sides:visible > div:last-child .forfeited').count()).toBeGreaterThan(0);
  });
});
