import type { Incident, ReportedAnomaly, Split } from '@loopwatch/fleet';
import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { anomalyFacts, type Fact, incidentFacts, proofFrom, reach, splitRemedy } from '../src/wording/facts';
import { printable, printableLines } from '../src/wording/printable';
import { moment, whole } from '../src/wording/quantities';
import { Paged } from './paged';
import { type LogSpan, Timeline } from './timeline';

/** How many entries of a list the page names. */
const NAMED = 10;

function Row({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </>
  );
}

function factRows(facts: readonly Fact[]) {
  return facts.map(([label, lines]) => (
    <Row label={label}>
      {lines.map((line) => (
        <p>{printable(line)}</p>
      ))}
    </Row>
  ));
}

function Remedy({ remedy }: { remedy: string }) {
  const { advice, manifest } = splitRemedy(printableLines(remedy));
  const [label, setLabel] = useState(manifest ? 'Copy manifest' : 'Copy');
  const source = useRef<HTMLDivElement>(null);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(manifest ? `${manifest}\n` : advice);
      setLabel('Copied');
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(source.current!);
      setLabel('Selected: press Ctrl+C');
    }
  };
  const prose = (
    <p class="advice">{advice.split('`').map((part, index) => (index % 2 ? <code>{part}</code> : part))}</p>
  );
  return (
    <Row label="Fix">
      {manifest && prose}
      <div class="remedy">
        <div ref={source}>{manifest ? <pre>{manifest}</pre> : prose}</div>
        <button onClick={copy}>{label}</button>
      </div>
    </Row>
  );
}

function SplitTable({ split }: { split: Split }) {
  return (
    <div class="split">
      <p class="quiet">By {printable(split.by.replace('label:', '').replace('-version', ' version'))}</p>
      <Paged
        items={split.groups}
        size={6}
        draw={({ value, affected, total }) => (
          <p class="group">
            <progress value={affected} max={total} />
            <span>{`${whole(affected)} of ${whole(total)}`}</span>
            <span>{printable(value)}</span>
          </p>
        )}
      />
    </div>
  );
}

interface CardProps {
  readonly finding: Incident | ReportedAnomaly;
  readonly example: ReportedAnomaly;
  readonly log: LogSpan | undefined;
  readonly startsOpen: boolean;
  readonly place: string;
  readonly note?: string | undefined;
  /** Called only while the card is open. */
  readonly rows: () => ComponentChildren;
}

function Card({ finding, example, log, startsOpen, place, note, rows }: CardProps) {
  const [isOpen, setOpen] = useState(startsOpen);
  const { severity, detector, state, summary, id } = finding;
  const mute = finding.muted && example.muted;
  return (
    <details
      class={`card ${severity} ${mute ? 'muted' : state}`}
      open={isOpen}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>
        <div>
          <h3>
            <span class="badge">{severity}</span> {printable(detector)}{' '}
            <span class="quiet">in {printable(place)}</span>
            {state === 'resolved' && <span class="tag">resolved</span>}
            {mute && <span class="tag">muted</span>}
          </h3>
          <p>{printable(summary)}</p>
          {note && <p class="note">{printable(note)}</p>}
        </div>
        <Timeline anomaly={example} log={log} />
      </summary>
      {isOpen && (
        <dl>
          {mute && factRows([['Muted', [mute.until ? `${mute.reason} (until ${mute.until})` : mute.reason]]])}
          {rows()}
          <Remedy remedy={finding.remedy} />
          <Row label="Id">
            <code>{id}</code>
          </Row>
        </dl>
      )}
    </details>
  );
}

type Shown = Pick<CardProps, 'log' | 'startsOpen'>;

export function AnomalyCard({ anomaly, ...shown }: Shown & { anomaly: ReportedAnomaly }) {
  const rows = () => factRows(anomalyFacts(anomaly, NAMED));
  return <Card finding={anomaly} example={anomaly} place={anomaly.cluster} rows={rows} {...shown} />;
}

export function IncidentCard({
  incident,
  example,
  ...shown
}: Shown & { incident: Incident; example: ReportedAnomaly }) {
  const splits = incident.splits.filter(({ supported }) => supported);
  const drawn = ['Where', ...(splits.length > 0 ? ['Split'] : [])];
  const rows = () => (
    <>
      {splits.length > 0 && (
        <Row label="Split">
          <div class="splits">
            {splits.map((split) => (
              <SplitTable split={split} />
            ))}
          </div>
        </Row>
      )}
      {factRows(incidentFacts(incident, NAMED).filter(([label]) => !drawn.includes(label)))}
      <Row label="Where">
        <div class="clusters">
          <Paged
            items={incident.clusters}
            size={6}
            draw={({ name, state, since }) => (
              <span class={`tag ${state}`} title={`${state}; began ${moment(since)}`}>
                {printable(name)} <span class="quiet">{since.slice(11, 16)}</span>
              </span>
            )}
          />
        </div>
      </Row>
      {factRows(proofFrom(example, NAMED))}
    </>
  );
  return (
    <Card
      finding={incident}
      place={reach(incident)}
      note={splits[0]?.summary}
      {...{ example, rows }}
      {...shown}
    />
  );
}
