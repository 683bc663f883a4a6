import { recallRefusals } from '../../controller/refusals.js';
import { describePolicyId } from '../../model/policy-id.js';
import { allPolicies, allWarnings, decide, reportedRefusals } from '../../planner/index.js';
import { parseTimeFlag } from '../flags.js';
import type { Io, OutputOptions, SourceOptions } from '../io.js';
import { toJson } from '../output.js';
import { loadSource } from '../reading/source.js';
import { writeHtml } from '../reports/html-file.js';
import { planDocument, planText } from '../reports/plan.js';

export interface PlanOptions extends SourceOptions, OutputOptions {
  /** The controller's namespace. */
  readonly namespace?: string;
  readonly at?: string;
  readonly html?: string;
}

export async function plan(options: PlanOptions, io: Io): Promise<number> {
  const at = options.at === undefined ? undefined : parseTimeFlag('--at', options.at);
  const snapshot = await loadSource(options, io, { namespace: options.namespace, providers: true, templates: true });
  recallRefusals(snapshot);
  const plan = decide(snapshot, at ?? io.clock.now(), { assumeProviders: true });

  const policies = allPolicies(snapshot);
  const warnings = [
    ...(policies.length === 0
      ? ['There are no policies, so nothing changes. `ebbtide init` prints some to start from.']
      : []),
    ...policies.flatMap(({ id, problems }) =>
      problems.map((problem) => `${describePolicyId(id)} is invalid: ${problem}`),
    ),
    ...policies.flatMap((policy) => reportedRefusals(policy).map((text) => `${describePolicyId(policy.id)}: ${text}`)),
    ...allWarnings(plan),
  ];
  io.stdout.write(
    options.output === 'json' ? toJson(planDocument(plan, warnings)) : planText(snapshot, plan, warnings),
  );
  if (options.html !== undefined) {
    const { renderPlanPage } = await import('../../web/plan-page.js');
    await writeHtml(options.html, renderPlanPage(snapshot, plan, warnings));
  }
  return 0;
}
