/** Hydroplane's process specs. */
import { z } from 'zod';
import { InputError } from '../api/errors.js';
import { labelsSchema, labelValueSchema } from '../api/fields.js';
import { formatCpu, parseMillis } from '../api/quantity.js';
import type { KubeObject, Labels } from '../model/wire.js';
import { Conversion, type ImportOptions, toName, unlessEmpty } from './conversion.js';
import { looseInteger, looseLabels, looseText, readFields } from './source.js';

const PROCESS_LABEL = 'hydroplane/process-id';
const GROUP_LABEL = 'hydroplane/group-id';

const portNumber = looseInteger.pipe(z.int().min(1).max(65_535));
const nodeSelector = looseLabels.pipe(labelsSchema).optional();
const secretSchema = z.object({ secret_name: z.string(), key: z.string().optional() });

const resourcesSchema = z
  .strictObject({
    cpu_vcpu: looseText
      .pipe(z.string().regex(/^(\d{1,6}(\.\d{0,20})?|\.\d{1,20})$/, 'must be a number of cores, such as 0.25'))
      .optional(),
    memory_mib: looseInteger.pipe(z.int().min(0)).optional(),
  })
  .default({});

const portSchema = z.strictObject({
  container_port: portNumber,
  host_port: portNumber.optional(),
  protocol: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(['tcp', 'udp']))
    .default('tcp'),
  name: z.string().optional(),
});

const containerSchema = z.strictObject({
  image_uri: z.string().trim().min(1),
  // The registry login is never validated, so that no error message can quote it.
  username: z.unknown().optional(),
  password: z.unknown().optional(),
  ports: z.array(portSchema).default([]),
  env: z
    .array(
      z.strictObject({
        name: z.string(),
        value: z.union([secretSchema, looseText], { error: 'must be text or a secret' }),
      }),
    )
    .default([]),
  command: z.array(looseText).optional(),
  resource_request: resourcesSchema,
  resource_limit: resourcesSchema,
  node_selector: nodeSelector,
});
type Container = z.output<typeof containerSchema>;

const processSchema = z.strictObject({
  process_name: z
    .string()
    .regex(
      /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/,
      'must suit a Service: lower-case letters, digits and "-", from a letter',
    ),
  group: labelValueSchema.optional(),
  has_public_ip: z.boolean().default(false),
  container: containerSchema,
  node_selector: nodeSelector,
});
type Process = z.output<typeof processSchema>;
type Note = (message: string) => void;

export function importHydroplane(documents: readonly unknown[], options: ImportOptions): Conversion {
  const conversion = new Conversion();
  const specs = documents.flat();
  if (specs.length === 0) throw new InputError('it contains no process spec.');
  specs.forEach((spec, index) => {
    const process = readFields(processSchema, spec, `Process spec ${index + 1}`, conversion);
    convertProcess(process, options.namespace ?? 'default', conversion);
  });
  if (!options.namespace) conversion.note('Namespace', 'everything goes in default. Choose another with --namespace.');
  conversion.note('Next', 'give the result to "ebbtide audit -f", which shows what can still move these pods.');
  return conversion;
}

function convertProcess(process: Process, namespace: string, into: Conversion): void {
  const { process_name: name, group, container } = process;
  const where = `Process ${name}`;
  const note: Note = (message) => into.note(where, message);
  if (into.objects.some(({ kind, metadata }) => kind === 'Deployment' && metadata.name === name)) {
    throw new InputError(`${where} appears twice. Give each process its own process_name.`);
  }
  // Keep Hydroplane's own labels, because the selector of a live Deployment is immutable.
  const labels = { [PROCESS_LABEL]: name, ...(group && { [GROUP_LABEL]: group }) };
  const metadata = { name, namespace, labels };
  const ports = namedPorts(container, note);
  const pod = {
    containers: [
      {
        name,
        image: container.image_uri,
        command: container.command,
        env: unlessEmpty(container.env.map((variable) => environmentVariable(variable, note))),
        ports: unlessEmpty(ports.map(({ port, ...rest }) => ({ ...rest, containerPort: port }))),
        resources: resourcesOf(container, where),
      },
    ],
    imagePullSecrets: pullSecrets(process, namespace, note),
    nodeSelector: nodeSelectorOf(process, where, note),
  };
  const template = { metadata: { labels }, spec: pod };
  const deployment = { replicas: 1, selector: { matchLabels: labels }, template };
  into.objects.push({ apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: deployment });
  if (ports.length > 0) into.objects.push(serviceOf(process, metadata, ports));
  else note('it has no ports, so it gets no Service.');
  const workloads = [{ namespaces: [namespace], kinds: ['Deployment'], names: [name] }];
  into.addPolicy(where, { kind: 'Protection', name: `${namespace}-${name}`, spec: { workloads } });
}

function serviceOf(process: Process, metadata: KubeObject['metadata'], ports: readonly object[]): KubeObject {
  const type = process.has_public_ip ? 'NodePort' : 'ClusterIP';
  const spec = { type, selector: { [PROCESS_LABEL]: process.process_name }, ports };
  return { apiVersion: 'v1', kind: 'Service', metadata, spec };
}

/** A Service with several ports needs a valid name for each, and takes no port twice. */
function namedPorts({ ports }: Container, note: Note): { name: string; port: number; protocol: string }[] {
  const named = new Map<string, { name: string; port: number; protocol: string }>();
  for (const { container_port: port, host_port: hostPort = port, protocol, name: given } of ports) {
    if (hostPort !== port) note(`host_port ${hostPort} is not used, as on Hydroplane's Kubernetes runtimes.`);
    const fallback = `${protocol}-${port}`;
    const wanted = given && /[a-z]/.test(toName(given, 15)) ? toName(given, 15) : fallback;
    const name = [...named.values()].some((other) => other.name === wanted) ? fallback : wanted;
    if (given && name !== given) note(`the port ${given} is now called ${name}, since Kubernetes limits port names.`);
    named.set(fallback, { name, port, protocol: protocol.toUpperCase() });
  }
  return [...named.values()];
}

function environmentVariable({ name, value }: Container['env'][number], note: Note): object {
  if (typeof value === 'string') return { name, value };
  const secretKeyRef = { name: toName(value.secret_name), key: value.key ?? 'value' };
  note(
    `${name} needs the Secret ${secretKeyRef.name} with the key ${secretKeyRef.key}. Create it from Hydroplane's store.`,
  );
  return { name, valueFrom: { secretKeyRef } };
}

function pullSecrets({ process_name, container }: Process, namespace: string, note: Note): object[] | undefined {
  if (container.username === undefined && container.password === undefined) return undefined;
  const name = `${process_name}-registry`;
  note(
    `the registry login is not copied. Create its Secret: kubectl create secret docker-registry ${name} -n ${namespace} --docker-server=... --docker-username=... --docker-password=...`,
  );
  return [{ name }];
}

function resourcesOf(
  { resource_request: request, resource_limit: limit }: Container,
  where: string,
): object | undefined {
  for (const field of ['cpu_vcpu', 'memory_mib'] as const) {
    if (Number(request[field] ?? 0) > Number(limit[field] ?? Infinity)) {
      throw new InputError(
        `${where}: container.resource_request.${field} is above its limit. Lower it, or raise the limit.`,
      );
    }
  }
  const [requests, limits] = [request, limit].map(({ cpu_vcpu: cpu, memory_mib: memory }) =>
    unlessEmpty({
      ...(cpu !== undefined && { cpu: formatCpu(parseMillis(cpu)) }),
      ...(memory !== undefined && { memory: `${memory}Mi` }),
    }),
  );
  return (requests ?? limits) && { requests, limits };
}

function nodeSelectorOf(
  { node_selector: outer = {}, container }: Process,
  where: string,
  note: Note,
): Labels | undefined {
  const inner = container.node_selector ?? {};
  const clash = Object.entries(inner).find(([key, value]) => Object.hasOwn(outer, key) && outer[key] !== value);
  if (clash)
    throw new InputError(`${where}: node_selector and container.node_selector disagree on ${clash[0]}. Keep one.`);
  if (unlessEmpty(outer)) note('node_selector is outside container, where Hydroplane ignored it. It now applies.');
  return unlessEmpty({ ...outer, ...inner });
}
