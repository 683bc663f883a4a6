import { ProviderError, type ProviderFactory } from '../model/provider.js';
import type { ProviderContext } from './context.js';

/** Each provider, and so each cloud's SDK, is loaded only when a policy asks for it. */
export function providerFactory(context: ProviderContext): ProviderFactory {
  return async ({ clusterAPI, karpenter, ovh, aws, gke }) => {
    if (clusterAPI) return (await import('./cluster-api/provider.js')).clusterApiProvider(context.cluster, clusterAPI);
    if (karpenter) return (await import('./karpenter/provider.js')).karpenterProvider(context.cluster, karpenter);
    if (ovh) return (await import('./ovh/provider.js')).ovhProvider(ovh, context);
    if (aws) return (await import('./aws/provider.js')).awsProvider(aws, context);
    if (gke) return (await import('./gke/provider.js')).gkeProvider(gke, context);
    throw new ProviderError('NotFound', 'spec.provider names no provider');
  };
}
