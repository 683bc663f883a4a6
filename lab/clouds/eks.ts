import { z } from 'zod';
import { ACCOUNT, eksError, FakeAutoScaling, GROUP } from './aws.js';
import { type CloudRequest, parseOrRefuse } from './fake-cloud.js';

const NODEGROUP = '/eks/clusters/lab/node-groups/workers';

const count = z.int().min(0);
const scaling = z.strictObject({ minSize: count, maxSize: count.min(1), desiredSize: count }).partial();

/** An Auto Scaling group that is owned by an EKS managed node group. */
export class FakeEks extends FakeAutoScaling {
  override readonly spec = { aws: { region: ACCOUNT.region, cluster: 'lab', nodeGroup: 'workers' } };
  override readonly nodeSelector = { 'eks.amazonaws.com/nodegroup': 'workers' };
  /** Laid over the node group's description. */
  nodegroup: object = {};
  failUpdates = false;
  /** EKS's own copy of the size. It never catches up here, and each update writes it to the group. */
  #desiredSize = 0;
  #update: { pollsLeft: number; finish: () => void } | undefined;
  #surge = 0;

  override async start(): Promise<this> {
    await super.start();
    this.#desiredSize = this.size;
    return this;
  }

  /** A version update raises the group's size and maximum by twice its number of zones. */
  startUpgrade(): void {
    this.#surge = 2 * this.group.zones.length;
    this.scale(this.size + this.#surge, this.min, this.max + this.#surge);
  }

  finishUpgrade(): void {
    for (const machine of this.group.counted.slice(0, this.#surge)) this.group.retire(machine);
    this.scale(this.size - this.#surge, this.min, this.max - this.#surge);
    this.#surge = 0;
  }

  protected override eks(request: CloudRequest): object {
    const route = this.exists && `${request.method} ${request.url.pathname}${request.url.search}`;
    if (route === `GET ${NODEGROUP}`) return { nodegroup: this.#describeNodegroup() };
    if (route === `POST ${NODEGROUP}/update-config`) return { update: this.#startUpdate(JSON.parse(request.body)) };
    if (route === 'GET /eks/clusters/lab/updates/update-1?nodegroupName=workers') return { update: this.#poll() };
    return super.eks(request);
  }

  #describeNodegroup(): object {
    return {
      nodegroupName: 'workers',
      status: this.#update || this.#surge ? 'UPDATING' : 'ACTIVE',
      capacityType: 'ON_DEMAND',
      scalingConfig: { minSize: this.min, maxSize: this.max - this.#surge, desiredSize: this.#desiredSize },
      labels: { tier: 'batch' },
      taints: [{ key: 'slow', effect: 'PREFER_NO_SCHEDULE' }],
      resources: { autoScalingGroups: [{ name: GROUP }] },
      ...this.nodegroup,
    };
  }

  #startUpdate(body: unknown): object {
    const refuse = (message: string) => eksError(400, 'InvalidParameterException', message);
    const schema = z.strictObject({ scalingConfig: scaling, clientRequestToken: z.string() });
    const { scalingConfig } = parseOrRefuse(schema, body, refuse);
    const { minSize = this.min, maxSize = this.max, desiredSize = this.#desiredSize } = scalingConfig;
    if (this.#update || this.#surge) throw eksError(409, 'ResourceInUseException', 'Nodegroup is not in Active state');
    if (minSize > desiredSize || desiredSize > maxSize) throw refuse('desiredSize is out of bounds');
    const finish = () => {
      this.#desiredSize = desiredSize;
      this.scale(desiredSize, minSize, maxSize);
    };
    this.#update = { pollsLeft: this.operationPolls, finish };
    return { id: 'update-1', status: 'InProgress' };
  }

  #poll(): object {
    if (this.#update && this.#update.pollsLeft-- > 0) return { id: 'update-1', status: 'InProgress' };
    if (!this.failUpdates) this.#update?.finish();
    this.#update = undefined;
    const errors = [{ errorCode: 'AccessDenied', errorMessage: 'The role cannot be assumed' }];
    return { id: 'update-1', ...(this.failUpdates ? { status: 'Failed', errors } : { status: 'Successful' }) };
  }
}
