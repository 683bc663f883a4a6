import type { Meta } from './meta.js';
import type { Pod } from './pod.js';
import type { ProviderRequest } from './snapshot.js';
import type { Json, KubeObject } from './wire.js';

/** Something that a person should hear of: a Kubernetes event, a log line and a count. */
export interface PlannedEvent {
  readonly about: Meta;
  readonly reason: string;
  readonly message: string;
  readonly warning?: boolean;
  /** The label under which it is counted, such as a removal's reason. */
  readonly cause?: string;
  /** Thousands can come at once, so it is kept off the dashboard, and its event waits for the writes. */
  readonly routine?: boolean;
}

/** One write. The actions of a pass are independent: what must follow another is left for a later pass. */
export type Action = { readonly events?: readonly PlannedEvent[] } & (
  | {
      readonly type: 'Patch';
      readonly target: Meta;
      /** Applied only if the target is still the version that was planned on. */
      readonly patch: { readonly [key: string]: Json | undefined };
      /** It stops pods, so it must pass the gate. */
      readonly scalesDown?: boolean;
      /** In place of `patch`, gives back the fields that ebbtide manages. See `releasePatch`. */
      readonly release?: { readonly asleep: boolean };
    }
  | { readonly type: 'SetStatus'; readonly target: Meta; readonly status: Json }
  | { readonly type: 'Create'; readonly object: KubeObject; readonly by: string }
  | { readonly type: 'Delete'; readonly target: Meta }
  | { readonly type: 'Evict'; readonly target: Pod }
  | { readonly type: 'CallProvider'; readonly target: Meta; readonly request: ProviderRequest }
);
