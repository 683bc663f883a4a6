import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';

/**
 * Runs a shell command when this process dies, however it dies: a shell waits on a pipe that only we hold open.
 * Returns the function that calls it off.
 */
function onOurDeath(command: string, argument: string): () => void {
  const watchdog = spawn('sh', ['-c', `read _; ${command}`, argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  watchdog.unref();
  return () => watchdog.kill('SIGKILL');
}

/** A child that cannot outlive this process. */
export function spawnTethered(command: string, args: readonly string[], options: SpawnOptions): ChildProcess {
  const child = spawn(command, args, options);
  if (child.pid !== undefined) child.once('exit', onOurDeath('kill -9 "$0"', String(child.pid)));
  return child;
}

export const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

export async function terminate(child: ChildProcess, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
  if (hasExited(child)) return;
  child.kill(signal);
  await once(child, 'exit');
}

export interface ScratchFolder {
  readonly path: string;
  remove(): void;
}

/** A folder that cannot outlive this process. */
export function scratchFolder(prefix: string): ScratchFolder {
  const path = mkdtempSync(prefix);
  const callOff = onOurDeath('sleep 1; rm -rf "$0"', path);
  return {
    path,
    remove() {
      rmSync(path, { recursive: true, force: true });
      callOff();
    },
  };
}

/** A free port below the ephemeral range, so that no outgoing connection can take it before its server has started. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 32_000);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}

export interface Finished {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunOptions {
  readonly stdin?: string | Buffer;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

export async function runToEnd(command: string, args: readonly string[], options: RunOptions = {}): Promise<Finished> {
  const child = spawnTethered(command, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  // A program may exit without reading its input.
  child.stdin?.on('error', () => {}).end(options.stdin);
  const [code] = await once(child, 'close');
  return { code, ...output };
}
