import { InputError } from '../../api/errors.js';
import { quoted } from '../../api/fields.js';
import { auditWorkloads, type WorkloadAudit } from '../../audit/audit.js';
import { AuditContext } from '../../audit/context.js';
import { describeRef } from '../../model/wire.js';
import type { Io, OutputOptions, SourceOptions } from '../io.js';
import { toJson, toTable } from '../output.js';
import { isLive } from '../reading/live.js';
import { loadSource } from '../reading/source.js';

export interface AuditOptions extends SourceOptions, OutputOptions {
  /** Narrows the report. Pods in other namespaces still count as preemptors and towards a node's usage. */
  readonly namespace?: string;
}

export async function audit(options: AuditOptions, io: Io): Promise<number> {
  const context = new AuditContext();
  const store = await loadSource(options, io, { observer: context });
  const { namespace } = options;
  const workloads = auditWorkloads(store, context, io.clock.now()).filter(
    (workload) => namespace === undefined || workload.namespace === namespace,
  );
  // A mistyped namespace or path must not look like a clean result.
  if (workloads.length === 0 && (namespace !== undefined || !isLive(options))) {
    const where = namespace === undefined ? 'the files' : `the namespace ${quoted(namespace)}`;
    throw new InputError(
      `There is no workload or pod to audit in ${where}. Check ${namespace === undefined ? 'the paths' : '--namespace'}.`,
    );
  }
  io.stdout.write(options.output === 'json' ? toJson({ workloads }) : reportOf(workloads));
  return workloads.some(({ findings }) => findings.length > 0) ? 1 : 0;
}

/** Fixes repeat from workload to workload, so each is printed once, below the findings. */
function reportOf(workloads: readonly WorkloadAudit[]): string {
  const exposed = workloads.filter(({ findings }) => findings.length > 0);
  const summary = `Workloads with findings: ${exposed.length} of ${workloads.length}.\n`;
  if (exposed.length === 0) return summary;
  const rows = exposed.flatMap((workload) =>
    workload.findings.map(({ risk, likelihood, message }) => [describeRef(workload), likelihood, risk, message]),
  );
  const fixes = new Map(exposed.flatMap(({ findings }) => findings.map(({ risk, fix }) => [risk + fix, [risk, fix]])));
  return [
    toTable(['WORKLOAD', 'LIKELIHOOD', 'RISK', 'WHY'], rows),
    toTable(['RISK', 'FIX'], [...fixes.values()].sort()),
    summary,
  ].join('\n');
}
