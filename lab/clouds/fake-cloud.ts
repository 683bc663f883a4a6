import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { z } from 'zod';
import type { ProviderSpec } from '../../src/api/pool-policy.js';
import type { Labels } from '../../src/model/wire.js';
import type { Machine, MachineGroup } from './machine-group.js';

export interface CloudRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export interface CloudReply {
  readonly status?: number;
  readonly headers?: Record<string, string>;
  /** Sent as it is when it is text, else as JSON. */
  readonly body: unknown;
}

export interface Call {
  /** Such as `PUT nodepool` or `SetDesiredCapacity`. */
  readonly name: string;
  readonly isWrite: boolean;
}

export interface Fault {
  /** The names of the calls that count. Default: any write. */
  readonly on?: RegExp;
  /** Which of those calls gets the fault. Default: the next. */
  readonly nth?: number;
  /** Runs as the request arrives, as another writer would. */
  readonly before?: () => void;
  readonly result?: 'LoseReply' | 'Hang' | CloudReply;
}

export interface PoolOptions {
  readonly size?: number;
  readonly min?: number;
  readonly max?: number;
  readonly autoscaled?: boolean;
  /** How many zones an Auto Scaling group spans. Default 1. */
  readonly zones?: number;
  readonly now?: () => number;
}

export interface SimulatedNode {
  readonly name: string;
  readonly providerId: string;
  readonly labels: Labels;
  readonly cpu: string;
  readonly memory: string;
}

/** Thrown by a handler to answer with an error. */
export class Refusal extends Error {
  constructor(readonly reply: CloudReply) {
    super(JSON.stringify(reply.body));
  }
}

/** One node pool behind a vendor's API, on loopback. It refuses whatever that API's description does not allow. */
export abstract class FakeCloud {
  abstract readonly groups: readonly MachineGroup[];
  abstract readonly spec: ProviderSpec;
  abstract readonly nodeSelector: Labels;
  min: number;
  max: number;
  autoscaled: boolean;
  exists = true;
  /** How often a long-running operation is polled before it ends. */
  operationPolls = 1;
  pageSize = 2;
  /** The calls that the credentials have no right to make. */
  denied: RegExp | undefined;
  readonly calls: Call[] = [];
  onStarted: (node: SimulatedNode) => unknown = () => {};
  onEnded: (node: SimulatedNode) => unknown = () => {};
  protected readonly now: () => number;
  protected origin = '';
  readonly #faults: { fault: Fault; left: number }[] = [];
  readonly #server = createServer((request, response) => void this.#serve(request, response));

  constructor(protected readonly options: PoolOptions = {}) {
    this.min = options.min ?? 0;
    this.max = options.max ?? 6;
    this.autoscaled = options.autoscaled ?? false;
    this.now = options.now ?? Date.now;
  }

  /** Fixed credentials, and the endpoint of this server. */
  abstract get env(): Record<string, string>;
  abstract nodeOf(machine: Machine): SimulatedNode;
  /** The vendor's way to say that requests come too fast. */
  abstract get throttled(): CloudReply;
  abstract get forbidden(): CloudReply;
  protected abstract classify(request: CloudRequest): Call;
  protected abstract handle(request: CloudRequest, call: Call): CloudReply;

  async start(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.origin = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    for (let index = 0; index < (this.options.size ?? 3); index++) {
      const group = this.groups[index % this.groups.length];
      group?.resize(group.size + 1);
    }
    await this.settle();
    return this;
  }

  async stop(): Promise<void> {
    if (!this.#server.listening) return;
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  get size(): number {
    return this.groups.reduce((sum, { size }) => sum + size, 0);
  }

  get history(): Machine[] {
    return this.groups.flatMap(({ history }) => history);
  }

  living(): string[] {
    return this.history.filter(({ state }) => state !== 'Gone' && state !== 'Pending').map(({ id }) => id);
  }

  runOutOfStock(): void {
    for (const group of this.groups) group.outOfStock = true;
  }

  inject(fault: Fault): void {
    this.#faults.push({ fault, left: fault.nth ?? 1 });
  }

  /** Lets machines finish starting and leaving. */
  async settle(): Promise<void> {
    for (const group of this.groups) group.advance(Number.POSITIVE_INFINITY);
    for (const group of this.groups) group.cull();
    for (const machine of this.history) {
      if (machine.state === 'Starting') {
        await this.onStarted(this.nodeOf(machine));
        if (machine.state === 'Starting') machine.state = 'Running';
      } else if (machine.state === 'Leaving') {
        await this.onEnded(this.nodeOf(machine));
        machine.state = 'Gone';
        machine.goneAt = this.now();
      }
    }
  }

  protected page<T>(items: readonly T[], token: string | null | undefined): { items: T[]; next: string | undefined } {
    const start = Number(token ?? 0);
    const end = start + this.pageSize;
    return { items: items.slice(start, end), next: end < items.length ? `${end}` : undefined };
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = '', headers, url = '' } = incoming;
    const request = { method, headers, url: new URL(this.origin + url), body: await text(incoming).catch(() => '') };
    const call = this.classify(request);
    this.calls.push(call);
    for (const group of this.groups) group.advance();
    const { before, result } = this.#dueFault(call) ?? {};
    before?.();
    if (result === 'Hang') return;
    const reply = typeof result === 'object' ? result : this.#answer(request, call);
    if (result === 'LoseReply') return void response.destroy();
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/json', ...reply.headers });
    response.end(typeof reply.body === 'string' ? reply.body : JSON.stringify(reply.body));
  }

  #answer(request: CloudRequest, call: Call): CloudReply {
    if (this.denied?.test(call.name)) return this.forbidden;
    try {
      return this.handle(request, call);
    } catch (error) {
      if (error instanceof Refusal) return error.reply;
      throw error;
    }
  }

  #dueFault({ name, isWrite }: Call): Fault | undefined {
    const matching = this.#faults.filter(({ fault }) => fault.on?.test(name) ?? isWrite);
    for (const pending of matching) pending.left--;
    return matching.find(({ left }) => left === 0)?.fault;
  }
}

/** The schemas are strict, so that a field the vendor does not know is refused. */
export function parseOrRefuse<T>(schema: z.ZodType<T>, input: unknown, refuse: (message: string) => Refusal): T {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw refuse(parsed.error.message);
  return parsed.data;
}
