import type { Incident, Report, ReportedAnomaly } from '@loopwatch/fleet';
import { reach } from '../wording/facts';
import { limitsOf } from '../wording/limits';
import { moment, whole } from '../wording/quantities';
import { overviewOf } from '../wording/overview';
import { anomalyBlock, incidentBlock } from './findings';
import { type Colors, colorsFor, joinBlocks, paragraph, type TextOptions } from './layout';

const ANOMALIES_IN_FULL = 30;
const INCIDENTS_IN_FULL = 8;
const MOST_BRIEF = 15;

type Finding = Incident | ReportedAnomaly;

function bullets(heading: string, lines: readonly string[], colors: Colors): string[] {
  if (lines.length === 0) return [];
  const rest = lines.length - MOST_BRIEF;
  return [
    colors.bold(heading),
    ...lines.slice(0, MOST_BRIEF).map((line) => paragraph(line, 4, '  - ')),
    ...(rest > 0 ? [`  - and ${whole(rest)} more; --format html or json lists them all`] : []),
  ];
}

function brief(finding: Finding): string {
  const place = 'clusters' in finding ? ` in ${reach(finding)}` : '';
  return `${finding.detector}${place}${finding.state === 'open' ? '' : ', resolved'}: ${finding.summary}`;
}

/** With one cluster it lists anomalies, and with more it lists incidents. */
export function renderText(report: Report, options: TextOptions = {}): string {
  const colors = colorsFor(options);
  const isFleet = report.clusters.length > 1;
  const findings: readonly Finding[] = isFleet ? report.incidents : report.anomalies;
  const inFull = isFleet ? INCIDENTS_IN_FULL : ANOMALIES_IN_FULL;
  const loud = findings.filter(({ muted, severity }) => !muted && severity !== 'info');
  const minor = findings.filter(({ muted, severity }) => !muted && severity === 'info');

  const anomalies = new Map(report.anomalies.map((anomaly) => [anomaly.id, anomaly]));
  const exampleOf = (finding: Finding) =>
    'example' in finding ? anomalies.get(finding.example.anomaly) : finding;
  const block = (finding: Finding) =>
    'clusters' in finding
      ? incidentBlock(finding, exampleOf(finding), colors)
      : anomalyBlock(finding, colors);
  const muted = findings.flatMap((finding) => {
    const mute = finding.muted && exampleOf(finding)?.muted;
    if (!mute) return [];
    const until = mute.until ? ` until ${moment(new Date(mute.until).toISOString())}` : '';
    return `${brief(finding)} Muted${until}: ${mute.reason}`;
  });

  const { found, read } = overviewOf(report);
  return joinBlocks([
    [colors.bold(paragraph(found, 0)), paragraph(read, 0)],
    ...loud.slice(0, inFull).map(block),
    bullets('Also wrong', loud.slice(inFull).map(brief), colors),
    bullets('For information', minor.map(brief), colors),
    bullets('Muted', muted, colors),
    ...limitsOf(report).map(([heading, lines]) => bullets(heading, lines, colors)),
  ]);
}
