/** `ebbtide snapshot` strips environment variables and arguments. This annotation keeps the hosts found in them. */
export const HOSTS_ANNOTATION = 'ebbtide.dev/hosts';

interface ConfiguredContainer {
  readonly name: string;
  readonly command?: readonly string[];
  readonly args?: readonly string[];
  readonly env?: readonly { readonly name: string; readonly value?: string }[];
}

export interface ConfiguredPodSpec {
  readonly containers?: readonly ConfiguredContainer[];
  readonly initContainers?: readonly ConfiguredContainer[];
}

const MAX_HOSTS = 32;
const MAX_SETTING_LENGTH = 4096;

const SECRET_SETTING = /pass|pwd|secret|token|key|cred|auth/i;
const ADDRESS_SETTING = /host|addr|server|service|endpoint|url|uri|broker|upstream/i;
const URL_HOST = /:\/\/([^\s:/?#,;"']+)/g;
const LABEL = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

/**
 * The Services that a pod's environment and arguments may name, as `name` or `name.namespace`. The values may hold
 * secrets, so only text in the position of a host name is returned.
 */
export function hostsNamedIn({ containers, initContainers }: ConfiguredPodSpec): string[] {
  const hosts = [...(containers ?? []), ...(initContainers ?? [])]
    .flatMap(settingsOf)
    .flatMap(([name, value]) => hostsIn(name, value))
    .flatMap((host) => serviceNameOf(host) ?? []);
  return [...new Set(hosts)].slice(0, MAX_HOSTS);
}

function settingsOf({ command, args, env }: ConfiguredContainer): [name: string, value: string][] {
  const words = [...(command ?? []), ...(args ?? [])].flatMap((text) => `${text}`.split(/\s+/));
  const flags = words.map((word, index): [string, string] => {
    const [, name, value = word] = /^([-\w.]+)=(.*)$/.exec(word) ?? [];
    const previous = words[index - 1] ?? '';
    return [name ?? (/^-[^=]*$/.test(previous) ? previous : ''), value];
  });
  return [...flags, ...(env ?? []).map(({ name, value }): [string, string] => [name, `${value ?? ''}`])];
}

function hostsIn(name: string, value: string): string[] {
  if (value.length > MAX_SETTING_LENGTH) return [];
  // A password may contain any character, so everything before the last @ is dropped.
  const at = value.lastIndexOf('@');
  const text = at < 0 ? value : `${value.includes('://') ? '://' : ''}${value.slice(at + 1)}`;
  if (text.includes('://')) return [...text.matchAll(URL_HOST)].map(([, host = '']) => host);
  if (SECRET_SETTING.test(name)) return [];
  return text.split(',').flatMap((part) => {
    const [, host, port] = /^([-\w.]+)(:\d{2,5})?(\/|$)/.exec(part.trim()) ?? [];
    return host && (port || ADDRESS_SETTING.test(name) || /\.svc(\.|$)/.test(host)) ? host : [];
  });
}

function serviceNameOf(host: string): string | undefined {
  const labels = host.toLowerCase().split('.');
  const suffix = labels.indexOf('svc');
  const name = suffix >= 2 ? labels.slice(suffix - 2, suffix) : labels;
  const plausible = name.length <= 2 && host !== 'localhost' && name.every((label) => LABEL.test(label));
  return plausible ? name.join('.') : undefined;
}
