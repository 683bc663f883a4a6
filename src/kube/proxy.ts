import { BlockList, isIP } from 'node:net';
import { InputError } from '../api/errors.js';

const ALWAYS_DIRECT = ['localhost', '127.0.0.0/8', '::1'];
/** A pod may have a proxy set for its cloud's API. That proxy could not reach the cluster's own Service addresses. */
const INSIDE_CLUSTER = ['kubernetes', 'kubernetes.default', '.svc', '.cluster.local'];

/** The proxy that the environment names for this API server, by the rules of Go's HTTP client, which kubectl uses. */
export function proxyFromEnvironment(server: string, env: NodeJS.ProcessEnv): string | undefined {
  const { protocol, hostname, port } = new URL(server);
  const variable = protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const read = (name: string): string => (env[name] || env[name.toLowerCase()] || '').trim();
  const proxy = read(variable);
  if (!proxy) return undefined;

  const inPod = env.KUBERNETES_SERVICE_HOST ? [env.KUBERNETES_SERVICE_HOST, ...INSIDE_CLUSTER] : [];
  const direct = [...ALWAYS_DIRECT, ...inPod, ...read('NO_PROXY').toLowerCase().split(',')];
  const host = hostname.replace(/^\[|\]$/g, '');
  if (direct.some((entry) => covers(entry.trim(), host, port || (protocol === 'https:' ? '443' : '80'))))
    return undefined;

  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (/^(https?|socks5h?):/.test(url) && URL.canParse(url)) return url;
  // The value is not quoted, since it may hold a password.
  throw new InputError(`${variable} is not the URL of a proxy. Write it like http://proxy.example.com:3128.`);
}

/** An entry is `*`, a CIDR range, or an address or domain with an optional port. A leading dot means subdomains only. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [network = '', bits] = entry.split('/');
  if (isIP(network)) return isInRange(host, network, bits);
  const [, name = '', entryPort] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (name === '' || (entryPort && entryPort !== port)) return false;
  if (isIP(name)) return isInRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return !isIP(host) && (domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`));
}

function isInRange(host: string, network: string, bits?: string): boolean {
  if (isIP(host) !== isIP(network)) return false;
  const [family, length] = isIP(network) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= length)) return false;
  const range = new BlockList();
  range.addSubnet(network, Number(bits ?? length), family);
  return range.check(host, family);
}
