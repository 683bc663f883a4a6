import { raw } from 'hono/html';
import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import { STYLE } from './style.js';

/** No script runs and nothing is fetched, whether the page is served or opened as a file. */
export const CONTENT_POLICY =
  "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

export function renderDocument(title: string, subtitle: string, content: Child): string {
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content={CONTENT_POLICY} />
        <link rel="icon" href="data:," />
        <title>{`ebbtide: ${title}`}</title>
        <style>{raw(STYLE)}</style>
      </head>
      <body>
        <header>
          <svg viewBox="0 0 28 20" aria-hidden="true">
            <path d="M2 4h24M2 10h16M2 16h8" />
          </svg>
          <h1>ebbtide</h1>
          <p>{subtitle}</p>
        </header>
        <main>{content}</main>
      </body>
    </html>
  );
  return `<!doctype html>${page}`;
}

export const Section: FC<PropsWithChildren<{ id: string; title: string; lead?: Child }>> = (props) => (
  <section id={props.id}>
    <h2>{props.title}</h2>
    {props.lead && <p class="lead">{props.lead}</p>}
    {props.children}
  </section>
);

export const Figure: FC<{ label: string; value: string; note: string; tone?: 'good' | 'bad' }> = (props) => (
  <div class={`figure ${props.tone ?? ''}`}>
    <span>{props.label}</span>
    <strong>{props.value}</strong>
    <small>{props.note}</small>
  </div>
);

export const Table: FC<PropsWithChildren<{ columns: readonly string[] }>> = ({ columns, children }) => (
  <table>
    <thead>
      <tr>
        {columns.map((column) => (
          <th>{column}</th>
        ))}
      </tr>
    </thead>
    <tbody>{children}</tbody>
  </table>
);

export const Warnings: FC<{ warnings: readonly string[] }> = ({ warnings }) =>
  warnings.length === 0 ? null : (
    <ul class="warnings">
      {warnings.map((warning) => (
        <li>{warning}</li>
      ))}
    </ul>
  );
