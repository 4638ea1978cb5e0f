import type { Report } from '@loopwatch/fleet';
import { collectDefaultMetrics, type Metric, Registry } from 'prom-client';
import type { MetricsSettings } from '../settings';
import { printable, shorten } from '../wording/printable';
import { family, type Family, isHistogram, type Sample, summed } from './family';
import { fleetFamilies } from './fleet';
import { pipelineFamilies, type PipelineSnapshot } from './pipeline';
import { SpendingCounters } from './spending';

const LONGEST_LABEL = 200;
/** Gauges whose names end as counters' do, which `promtool check metrics` refuses. Each has a twin. */
const MISNAMED = ['handles', 'requests', 'resources'].map((kind) => `nodejs_active_${kind}_total`);

export interface MetricsSnapshot extends PipelineSnapshot {
  /** Only from the one process that notifies, so that no cluster is counted twice. */
  readonly report?: Report | undefined;
}

export interface Metrics {
  readonly contentType: string;
  render(snapshot: MetricsSnapshot): Promise<string>;
}

function safeLabels(labels: Sample[0]): Record<string, string> {
  const safe: Record<string, string> = {};
  for (const key in labels) safe[key] = shorten(printable(String(labels[key])), LONGEST_LABEL);
  return safe;
}

function typeOf(one: Family): string {
  if (isHistogram(one)) return 'histogram';
  return one.name.endsWith('_total') ? 'counter' : 'gauge';
}

/** prom-client's own metrics take observations one at a time, and these come already counted. */
function countedMetric(one: Family): Metric {
  const { name, help } = one;
  // Two long names may be alike once they are cut, and Prometheus refuses a series that comes twice.
  const samples = summed(one.samples.map(([labels, value, part]) => [safeLabels(labels), value, part]));
  const values = samples.map(([labels, value, part = '']) => ({ metricName: name + part, labels, value }));
  const counted = { name, help, type: typeOf(one), values };
  return { name, get: () => counted } as unknown as Metric;
}

/** Thanos overwrites a label with Prometheus's external label of that name, which is often `cluster`. */
function withClusterLabel(one: Family, label: string): Family {
  if (label === 'cluster') return one;
  const samples = one.samples.map(([{ cluster, ...labels }, ...rest]): Sample => [
    cluster === undefined ? labels : { [label]: cluster, ...labels },
    ...rest,
  ]);
  return { ...one, samples };
}

export function createMetrics(settings: () => MetricsSettings, version: string): Metrics {
  const runtime = new Registry();
  // The default sampling of the event loop, every 10 ms, is most of an idle worker's CPU time.
  collectDefaultMetrics({ register: runtime, eventLoopMonitoringPrecision: 500 });
  for (const name of MISNAMED) runtime.removeSingleMetric(name);
  const spending = new SpendingCounters();

  return {
    contentType: runtime.contentType,
    render(snapshot) {
      // A new registry each time, so that a series ends with its cluster, client or partition.
      const registry = Registry.merge([runtime]);
      const families = [
        family('build_info', 'The version of loopwatch.', [[{ version }, 1]]),
        family('leader', 'Whether this process notifies and exports the fleet.', Number(!!snapshot.report)),
        ...pipelineFamilies(snapshot),
        ...(snapshot.report ? fleetFamilies(snapshot.report, settings(), spending) : []),
      ];
      for (const one of families.filter(({ samples }) => samples.length > 0))
        registry.registerMetric(countedMetric(withClusterLabel(one, settings().clusterLabel)));
      return registry.metrics();
    },
  };
}
