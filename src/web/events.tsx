import type { Child, FC } from 'hono/jsx';
import { describeRef } from '../model/wire.js';
import { afterCode, momentOf } from './format.js';
import type { TimedEvent } from './history.js';
import { Section, Table } from './page.js';
import { paged } from './pager.js';

const ROWS_PER_PAGE = 10;

export const Events: FC<{ title: string; events: readonly TimedEvent[] }> = ({ title, events }) => (
  <Section id="actions" title={title} lead={events.length === 0 && 'Nothing so far.'}>
    {events.length > 0 &&
      paged('notices', events.toReversed(), ROWS_PER_PAGE, (page) => (
        <Table columns={['Object', 'When', 'What']}>{page.map(rowOf)}</Table>
      ))}
  </Section>
);

function rowOf({ at, about, reason, message, warning }: TimedEvent): Child {
  return (
    <tr>
      <th scope="row">{describeRef(about)}</th>
      <td class="when">{momentOf(at)}</td>
      <td class="why">
        <b class={warning ? 'bad' : undefined}>{reason}</b> {afterCode(reason, message)}
      </td>
    </tr>
  );
}
