import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { load } from 'js-yaml';
import { InputError, messageOf } from '../api/errors.js';
import { proxyFromEnvironment } from './proxy.js';

export interface ClusterChoice {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/**
 * Looks where kubectl looks: the flag, KUBECONFIG, ~/.kube/config, then the pod's service account. The library's own
 * search is not used, because it ends at localhost:8080 and lets the last of several files choose the context.
 */
export async function loadKubeconfig({ kubeconfig, context }: ClusterChoice): Promise<KubeConfig> {
  const files = kubeconfig === undefined ? defaultFiles() : [kubeconfig];
  if (files.length === 0 && !process.env.KUBERNETES_SERVICE_HOST) {
    throw new InputError('No kubeconfig was found. Pass --kubeconfig, set KUBECONFIG, or read files with -f.');
  }
  // Importing the library takes most of a second, which commands that read only files should not pay.
  const library = await import('@kubernetes/client-node');
  const config = new library.KubeConfig();
  if (files.length === 0) config.loadFromCluster();
  for (const file of files) append(config, await readInto(new library.KubeConfig(), file));
  chooseContext(config, context ?? config.currentContext, files.join(', ') || "the pod's service account");
  // With the pod's own service account, the API server is always reached directly.
  if (files.length > 0) useProxyOfEnvironment(config);
  return config;
}

/** The kubeconfig's own `proxy-url` wins. */
function useProxyOfEnvironment(config: KubeConfig): void {
  const current = config.getCurrentCluster();
  config.clusters = config.clusters.map((cluster) =>
    cluster === current
      ? { ...cluster, proxyUrl: cluster.proxyUrl || proxyFromEnvironment(cluster.server, process.env) }
      : cluster,
  );
}

function defaultFiles(): string[] {
  const files = process.env.KUBECONFIG ? process.env.KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  return files.filter((file) => existsSync(file));
}

async function readInto(config: KubeConfig, file: string): Promise<KubeConfig> {
  try {
    const text = await readFile(file, 'utf8');
    if (text.trim() !== '') config.loadFromString(text);
    config.makePathsAbsolute(dirname(file));
    followTokenFiles(config, text, dirname(file));
    return config;
  } catch (error) {
    // After its first line, a YAML error quotes the file, credentials and all.
    const [reason] = messageOf(error).split('\n');
    throw new InputError(`Cannot read the kubeconfig ${file}: ${reason}. Check it with "kubectl config view".`);
  }
}

/** The library ignores a user's `tokenFile`. Its auth provider for service account tokens can read the file instead. */
function followTokenFiles(config: KubeConfig, text: string, folder: string): void {
  const written = load(text) as { users?: { user?: { tokenFile?: string } }[] } | undefined;
  config.users = config.users.map((user, index) => {
    const path = written?.users?.[index]?.user?.tokenFile;
    return path ? { ...user, authProvider: { name: 'tokenFile', config: { tokenFile: resolve(folder, path) } } } : user;
  });
}

/** Look-ups take the first entry of a name, so earlier files win. */
function append(config: KubeConfig, later: KubeConfig): void {
  config.clusters.push(...later.clusters);
  config.users.push(...later.users);
  config.contexts.push(...later.contexts);
  config.currentContext ||= later.currentContext;
}

function chooseContext(config: KubeConfig, name: string | undefined, source: string): void {
  const context = name ? config.getContextObject(name) : null;
  if (!context) {
    const problem = name ? `has no context "${name}"` : 'has no current context';
    const names = config.contexts.map((each) => each.name).join(', ');
    const fix = names ? `Pass --context with one of: ${names}.` : 'Pass another --kubeconfig, or read files with -f.';
    throw new InputError(`The kubeconfig (${source}) ${problem}. ${fix}`);
  }
  config.setCurrentContext(context.name);
  const server = config.getCurrentCluster()?.server;
  if (!server || !/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new InputError(
      `The kubeconfig (${source}) gives no https:// address for the cluster "${context.cluster}". ` +
        'Set one with "kubectl config set-cluster --server".',
    );
  }
  // The library applies the cluster's certificate authority only when there is a user.
  if (!config.getCurrentUser()) config.addUser({ name: context.user });
}
