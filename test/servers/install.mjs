import { condaProgram } from './conda.mjs';
import { debianProgram } from './debian.mjs';
import { classPath } from './kafka-jars.mjs';

/** Runs before the integration tests, which would otherwise race each other to install the same program. */
export default async function install() {
  const kafka = classPath();
  ['kcat', 'chromium', 'prometheus', 'prometheus-alertmanager'].forEach(debianProgram);
  condaProgram('kube-apiserver');
  await kafka;
}
