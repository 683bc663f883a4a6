import type { Child, FC } from 'hono/jsx';

interface Tab {
  readonly label: Child;
  /** Read out, and shown on hover. */
  readonly title: string;
  readonly content: Child;
}

/** Shows one tab at a time. Radio buttons and CSS do it, so that it works in a file, with no script. */
export const Tabs: FC<{ id: string; tabs: readonly Tab[]; chosen?: number; look: 'pages' | 'columns' }> = (props) => (
  <div class={`tabs ${props.look}`}>
    {props.tabs.map(({ label, title, content }, index) => (
      <>
        <input
          type="radio"
          name={props.id}
          id={tabId(props.id, index)}
          aria-label={title}
          checked={index === (props.chosen ?? 0)}
        />
        <label for={tabId(props.id, index)} title={title}>
          {label}
        </label>
        <div class="tab">{content}</div>
      </>
    ))}
  </div>
);

export function tabId(id: string, index: number): string {
  return `${id}-${index}`;
}

export function paged<T>(id: string, items: readonly T[], size: number, render: (page: readonly T[]) => Child): Child {
  if (items.length <= size) return render(items);
  const tabs = Array.from({ length: Math.ceil(items.length / size) }, (_, index) => {
    const page = items.slice(index * size, (index + 1) * size);
    const title = `${index * size + 1} to ${index * size + page.length} of ${items.length}`;
    return { label: index + 1, title, content: render(page) };
  });
  return <Tabs id={id} tabs={tabs} look="pages" />;
}
