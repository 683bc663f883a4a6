import type { Action } from '../model/action.js';
import type { Log } from '../model/log.js';
import { describeRef } from '../model/wire.js';
import type { Plan } from '../planner/index.js';

/**
 * Logs what the controller would do. Nothing is written, so passes repeat themselves, and only new lines are logged.
 */
export class DryRunLog {
  #logged = new Set<string>();

  constructor(private readonly log: Log) {}

  report({ nodes, turndown }: Plan, actions: readonly Action[]): void {
    const verdicts = nodes.flatMap(({ node, verdict, reason }) =>
      verdict === 'Keep'
        ? []
        : { object: describeRef(node), reason: reason.code, message: `${verdict}: ${reason.message}` },
    );
    // The verdicts are used in place of the Sleep events, because they include the workloads that a later pass would
    // put to sleep, such as operators and KEDA's targets.
    const sleeping = turndown.workloads.flatMap(({ workload, verdict, reason }) =>
      verdict === 'Sleep'
        ? { object: describeRef(workload), reason: reason.code, message: `Sleep: ${reason.message}` }
        : [],
    );
    const events = actions
      .flatMap(({ events = [] }) => events)
      .filter(({ reason }) => reason !== 'Sleep')
      .map(({ about, reason, message }) => ({ object: describeRef(about), reason, message }));

    const logged = new Set<string>();
    for (const { message, ...fields } of [...verdicts, ...sleeping, ...events]) {
      const key = `${fields.object} ${fields.reason} ${message}`;
      if (!this.#logged.has(key)) this.log.info({ ...fields, dryRun: true }, message);
      logged.add(key);
    }
    this.#logged = logged;
  }
}
