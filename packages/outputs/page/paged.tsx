import type { ComponentChild } from 'preact';
import { useState } from 'preact/hooks';
import { whole } from '../src/wording/quantities';

interface Props<T> {
  readonly items: readonly T[];
  readonly size: number;
  readonly draw: (item: T, index: number) => ComponentChild;
}

/** Draws a long list a part at a time, so that a thousand clusters cost no more than ten. */
export function Paged<T>({ items, size, draw }: Props<T>) {
  const [shown, setShown] = useState(size);
  const rest = items.length - shown;
  return (
    <>
      {items.slice(0, shown).map(draw)}
      {rest > 0 && (
        <button class="more" onClick={() => setShown(2 * shown)}>
          Show more ({whole(rest)} left)
        </button>
      )}
    </>
  );
}
