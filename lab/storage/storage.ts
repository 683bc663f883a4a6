import { ATTACHMENT, type Attachment, type Node } from '../kinds.js';
import type { Mirror } from '../mirror.js';
import { Stopwatch } from '../stopwatch.js';
import type { Actor, World } from '../world.js';
import { DRIVER_ZONE_LABEL, STORAGE_API, STORAGE_OBJECTS, ZONAL_DRIVER, zoneOf } from './classes.js';
import { provision, reclaimable } from './provisioner.js';

const FINALIZER = `external-attacher/${ZONAL_DRIVER.replaceAll('.', '-')}`;

export interface StorageOptions {
  /** `Infinity` is never. */
  readonly attachSeconds?: number;
  readonly detachSeconds?: number;
}

/** A CSI driver for zonal disks, and a provisioner of local volumes. The real attach-detach controller directs it. */
export class Storage implements Actor {
  attachSeconds = 0;
  detachSeconds = 0;
  /** The claims whose volume has been deleted, as `namespace/name`. */
  readonly destroyed = new Set<string>();
  readonly #attachments: Mirror<Attachment>;
  readonly #stopwatch = new Stopwatch();

  constructor(private readonly world: World) {
    this.#attachments = world.mirror(ATTACHMENT);
  }

  async install({ attachSeconds = 0.3, detachSeconds = 1 }: StorageOptions = {}): Promise<void> {
    this.attachSeconds = attachSeconds;
    this.detachSeconds = detachSeconds;
    this.destroyed.clear();
    await Promise.all(STORAGE_OBJECTS.map((object) => this.world.api.apply(object)));
  }

  attachments(): Promise<Attachment[]> {
    return this.world.api.list(ATTACHMENT);
  }

  async step(): Promise<void> {
    const unregistered = this.world.nodes.all().filter(({ metadata }) => !metadata.labels?.[DRIVER_ZONE_LABEL]);
    const attachments = this.#attachments.all().filter(({ spec }) => spec?.attacher === ZONAL_DRIVER);
    await Promise.all([
      ...unregistered.map((node) => this.#register(node)),
      ...attachments.map((attachment) => this.#advance(attachment)),
      provision(this.world),
      ...reclaimable(this.world.volumes.all(), attachments).map(async (volume) => {
        this.destroyed.add(`${volume.spec?.claimRef?.namespace}/${volume.spec?.claimRef?.name}`);
        await this.world.api.delete(volume);
      }),
    ]);
  }

  /** As on a real node, the driver's label comes a moment after the node itself. */
  async #register(node: Node): Promise<void> {
    const { name, uid = '' } = node.metadata;
    const driver = { name: ZONAL_DRIVER, nodeID: name, topologyKeys: [DRIVER_ZONE_LABEL], allocatable: { count: 25 } };
    await this.world.api.apply({
      apiVersion: STORAGE_API,
      kind: 'CSINode',
      metadata: { name, ownerReferences: [{ apiVersion: node.apiVersion, kind: node.kind, name, uid }] },
      spec: { drivers: [driver] },
    });
    await this.world.api.patch(node, { metadata: { labels: { [DRIVER_ZONE_LABEL]: zoneOf(node) } } });
  }

  async #advance(attachment: Attachment): Promise<void> {
    const { api } = this.world;
    const { uid, resourceVersion, deletionTimestamp, finalizers } = attachment.metadata;
    if (deletionTimestamp) {
      if (this.#stopwatch.seconds(`${uid} detaching`) < this.detachSeconds) return;
      await api.patch(attachment, { metadata: { resourceVersion, finalizers: null } });
    } else if (!finalizers) {
      await api.patch(attachment, { metadata: { resourceVersion, finalizers: [FINALIZER] } });
    } else if (!attachment.status?.attached && this.#stopwatch.seconds(`${uid} attaching`) >= this.attachSeconds) {
      await api.patch(attachment, { metadata: { resourceVersion }, status: { attached: true } }, 'status');
    }
  }
}
