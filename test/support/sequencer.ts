import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SLOWEST = /\/test\/(faults\/|autoscalers\/|shipping\/install|turndown\/night).*\.lab\.test\.ts$/;

/**
 * Vitest starts the largest files first, but the slowest lab tests are in small files.
 * Started last, they would run on alone while the other workers have nothing to do.
 */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (SLOWEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
