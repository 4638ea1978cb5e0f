import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

function filesIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.includes('.'));
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
}

const shipped = filesIn('helm/loopwatch/files');

test("the chart's dashboards and rules are what `node monitoring/generate.mjs` writes", () => {
  const folder = mkdtempSync(join(tmpdir(), 'loopwatch-monitoring-'));
  execFileSync(process.execPath, ['monitoring/generate.mjs', folder]);
  const generated = filesIn(folder);
  rmSync(folder, { recursive: true });
  expect(shipped).toEqual(generated);
});

test.each(['fleet', 'cluster', 'pipeline'])(
  'the %s dashboard has a data source variable and links',
  (name) => {
    const { templating, panels, links, tags } = JSON.parse(shipped[`dashboards/loopwatch-${name}.json`]);
    expect(templating.list[0]).toMatchObject({ type: 'datasource', name: 'datasource' });
    const sources = panels
      .flatMap((panel) => [panel, ...panel.targets])
      .map(({ datasource }) => datasource.uid);
    expect(new Set(sources)).toEqual(new Set(['${datasource}']));
    expect(links).toMatchObject([{ type: 'dashboards', tags }]);
  },
);
