import type { Child, FC } from 'hono/jsx';
import type { NodeVerdict } from '../planner/index.js';
import { byPool } from './by-pool.js';
import { afterCode, amountOf, momentOf } from './format.js';
import { Section, Table } from './page.js';
import { paged } from './pager.js';

const ROWS_PER_PAGE = 25;
const ORDER = ['Remove', 'Hold', 'Keep'] as const;

export const NodeVerdicts: FC<{ title: string; verdicts: readonly NodeVerdict[] }> = ({ title, verdicts }) => {
  const rows = verdicts.toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
  const lead = 'A held node is not needed, but is paid for: it stays until just before its next charge.';
  return (
    <Section id="nodes" title={title} lead={rows.length === 0 ? 'There are no nodes.' : lead}>
      {byPool(rows, ({ pool }) => pool?.name ?? '').map(([pool, poolVerdicts], index) => (
        <details open>
          <summary>
            {pool} <small>{tallyOf(poolVerdicts)}</small>
          </summary>
          {paged(`verdicts-${index}`, poolVerdicts, ROWS_PER_PAGE, (page) => (
            <Table columns={['Node', 'Verdict', 'Why', 'Paid until']}>{page.map(rowOf)}</Table>
          ))}
        </details>
      ))}
    </Section>
  );
};

function rowOf({ node, verdict, reason, paidUntil }: NodeVerdict): Child {
  return (
    <tr>
      <th scope="row">{node.name}</th>
      <td>
        <span class={`badge ${verdict}`}>{verdict}</span>
      </td>
      <td class="why">
        <b>{reason.code}</b> {afterCode(reason.code, reason.message)}
      </td>
      <td class="when">{paidUntil === undefined ? '' : momentOf(paidUntil)}</td>
    </tr>
  );
}

/** `2 to remove, 1 to hold, 9 to keep` */
export function tallyOf(verdicts: readonly NodeVerdict[]): string {
  return ORDER.flatMap((word) => {
    const count = verdicts.filter(({ verdict }) => verdict === word).length;
    return count > 0 ? `${amountOf(count)} to ${word.toLowerCase()}` : [];
  }).join(', ');
}
