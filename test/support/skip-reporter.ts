import type { Reporter, TestModule } from 'vitest/node';
import { hasSharedData } from './shared-data.js';

/** Names each skipped test at the end of a run, so that a check cannot switch itself off unnoticed. */
export default class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const skipped = modules.flatMap(({ children }) => [...children.allTests('skipped')]);
    for (const test of skipped) console.warn(`Skipped: ${test.module.relativeModuleId} > ${test.fullName}`);
    if (!hasSharedData) {
      console.warn('Tests of real inputs were skipped, and the lab served minimal CRDs. Set EBBTIDE_DATA to run them.');
    }
  }
}
