import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, installFromCondaForge, LAB_HOME } from '../binaries.js';
import { eventually } from '../eventually.js';
import { freePort, spawnTethered, terminate } from '../process.js';

const PREFIX = join(LAB_HOME, 'moto');
const INSTALLED = join(PREFIX, 'bin/moto_server');

export const HOW_TO_GET_MOTO = 'Put moto_server on PATH, or install micromamba and the lab will fetch it.';

const findMoto = () => (existsSync(INSTALLED) ? INSTALLED : findProgram('moto_server'));

export const canRunMoto = () => Boolean(findMoto() ?? findProgram('micromamba'));

/** Installs straight into the final folder, because Python programs embed the path that they were installed at. */
function installMoto(): string {
  const installer = findProgram('micromamba');
  if (!installer) throw new Error(HOW_TO_GET_MOTO);
  console.error(`Installing moto from conda-forge into ${PREFIX}`);
  installFromCondaForge(installer, PREFIX, ['moto=5', 'flask']);
  return INSTALLED;
}

/** moto plays AWS from its published API models, so it checks what our own fake can only assume. */
export async function startMoto() {
  const program = findMoto() ?? installMoto();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = {
    AWS_ACCESS_KEY_ID: 'lab',
    AWS_SECRET_ACCESS_KEY: 'lab',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: url,
  };
  const child = spawnTethered(program, ['-H', '127.0.0.1', '-p', `${port}`], {
    stdio: 'ignore',
    env: { ...process.env, ...env },
  });
  await eventually(async () => (await fetch(`${url}/moto-api/`)).ok);
  return { env, stop: () => terminate(child) };
}
