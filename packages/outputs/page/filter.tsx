import type { ReportedAnomaly } from '@loopwatch/fleet';
import type { PageData } from '../src/page-data';
import { printable } from '../src/wording/printable';

export const NO_FILTER = { text: '', severity: '', state: '', detector: '', cluster: '' };
export type Filter = typeof NO_FILTER;

function searchText(anomaly: ReportedAnomaly): string {
  const { id, incident, detector, cluster, summary, users, agents, verbs, resources, namespaces } = anomaly;
  return [id, incident, detector, cluster, summary, users, agents, verbs, resources, namespaces]
    .join()
    .toLowerCase();
}

/** An incident is shown when any of its anomalies is. */
export function applyFilter(data: PageData, { text, severity, state, detector, cluster }: Filter) {
  const words = text.toLowerCase().split(' ').filter(Boolean);
  const anomalies = data.anomalies.filter(
    (anomaly) =>
      (!severity || anomaly.severity === severity) &&
      (!state || (anomaly.muted ? 'muted' : anomaly.state) === state) &&
      (!detector || anomaly.detector === detector) &&
      (!cluster || anomaly.cluster === cluster) &&
      words.every((word) => searchText(anomaly).includes(word)),
  );
  const shown = new Set(anomalies.map(({ incident }) => incident));
  return { anomalies, incidents: data.incidents.filter(({ id }) => shown.has(id)) };
}

interface Props {
  readonly data: PageData;
  readonly filter: Filter;
  readonly onChange: (filter: Filter) => void;
}

export function FilterBar({ data, filter, onChange }: Props) {
  const choice = (field: keyof Filter, values: readonly string[]) => (
    <select
      aria-label={field}
      value={filter[field]}
      onChange={({ currentTarget }) => onChange({ ...filter, [field]: currentTarget.value })}
    >
      <option value="">Any {field}</option>
      {values.map((value) => (
        <option value={value}>{printable(value)}</option>
      ))}
    </select>
  );
  return (
    <div class="filters" role="search">
      <input
        type="search"
        aria-label="search"
        placeholder="Filter by user, agent, resource, namespace or id"
        value={filter.text}
        onInput={({ currentTarget }) => onChange({ ...filter, text: currentTarget.value })}
      />
      {choice('severity', ['critical', 'warning', 'info'])}
      {choice('state', ['open', 'resolved', 'muted'])}
      {choice('detector', [...new Set(data.anomalies.map(({ detector }) => detector))].sort())}
      {data.clusters.length > 1 &&
        choice(
          'cluster',
          data.clusters.map(({ name }) => name),
        )}
    </div>
  );
}
