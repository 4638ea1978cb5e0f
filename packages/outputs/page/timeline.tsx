import type { Anomaly } from '@loopwatch/core';
import { count, duration, whole } from '../src/wording/quantities';

const MINUTE = 60_000;
/** Beyond this, single minutes are too thin to see. */
const MOST_MINUTES = 120;
const HEIGHT = 40;

export interface LogSpan {
  readonly firstSeen: string | null;
  readonly lastSeen: string | null;
}

function clock(minute: number): string {
  return new Date(minute * MINUTE).toISOString().slice(11, 16);
}

/** A bar for each minute. The axis takes in the log on both sides, so that a start and a stop show too. */
export function Timeline({ anomaly, log }: { anomaly: Anomaly; log: LogSpan | undefined }) {
  const { timeline, periodSeconds } = anomaly;
  const { counts } = timeline;
  const peak = Math.max(0, ...counts);
  if (peak === 0) return null;

  const minuteOf = (time?: string | null) => Math.floor(Date.parse(time ?? timeline.start) / MINUTE);
  const start = minuteOf(timeline.start);
  const end = start + counts.length - 1;
  const last = Math.max(end, Math.min(minuteOf(log?.lastSeen), end + MOST_MINUTES / 4));
  const first = Math.min(start, Math.max(minuteOf(log?.firstSeen), last - MOST_MINUTES));
  const caption = `${periodSeconds ? `every ${duration(periodSeconds)}, ` : ''}up to ${whole(peak)}/min`;

  return (
    <figure class="timeline">
      <svg
        role="img"
        aria-label={caption}
        viewBox={`0 0 ${last - first + 1} ${HEIGHT}`}
        preserveAspectRatio="none"
      >
        {counts.map((requests, index) => {
          const height = Math.max(2, (requests / peak) * HEIGHT);
          return (
            requests > 0 && (
              <rect x={start + index - first + 0.12} y={HEIGHT - height} width={0.76} height={height}>
                <title>{`${clock(start + index)} UTC: ${count(requests, 'request')}`}</title>
              </rect>
            )
          );
        })}
      </svg>
      <figcaption>
        <span>{clock(first)}</span>
        <span>{caption}</span>
        <span>{clock(last)}</span>
      </figcaption>
    </figure>
  );
}
