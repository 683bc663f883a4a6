import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { z } from 'zod';
import { messageOf } from '../../api/errors.js';
import type { Clock } from '../../model/clock.js';
import { refuseUnlessLeading } from '../../model/leading.js';
import { ProviderError, type ProviderFault } from '../../model/provider.js';
import { brief, faultOfStatus, retryAfterOf } from '../cloud/http.js';
import { withTimeout } from '../cloud/waiting.js';
import type { ProviderContext } from '../context.js';

/** The region becomes part of a host name. */
const REGION = /^[a-z]{2,4}(-[a-z]+)+-\d+$/;

const FAULTS: readonly (readonly [code: RegExp, fault: ProviderFault])[] = [
  [/Throttl|RequestLimitExceeded|TooManyRequests/, 'Throttled'],
  [/ResourceInUse|ResourceContention|InProgress/, 'Busy'],
  [/LimitExceeded/, 'Quota'],
  [/Insufficient\w*Capacity/, 'NoCapacity'],
  [/NotFound/, 'NotFound'],
  [/RequestExpired|RequestTimeout/, 'Unavailable'],
  [/CredentialsProviderError|ServiceLinkedRoleFailure/, 'Denied'],
];

/** Auto Scaling has one code, ValidationError, for many causes. Only its wording tells them apart. */
const VALIDATION_FAULTS: typeof FAULTS = [
  [/not found|not part of/i, 'NotFound'],
  [/not in (the )?correct state|in progress|pending delete/i, 'Busy'],
];

const READ_ATTEMPTS = 3;

const sdkError = z.object({
  name: z.string(),
  $metadata: z.object({ httpStatusCode: z.number().optional() }).optional(),
  $response: z.object({ headers: z.record(z.string(), z.string()) }).optional(),
});

export class AwsClient {
  readonly autoScaling: AutoScaling;
  readonly ec2: EC2;
  readonly eks: EKS;
  /** Clients that never retry. A termination that was resent blindly could lower the size twice. */
  readonly writers: { readonly autoScaling: AutoScaling; readonly eks: EKS };
  readonly #clock: Clock;
  readonly #mayWrite: ProviderContext['mayWrite'];

  constructor(region: string, { env, clock, mayWrite }: ProviderContext) {
    if (!REGION.test(region))
      throw new ProviderError('NotFound', `"${region}" is not an AWS region, such as eu-west-1`);
    const endpoint = (service: string): string | undefined =>
      env[`AWS_ENDPOINT_URL_${service}`] || env.AWS_ENDPOINT_URL || undefined;
    const accessKeyId = env.AWS_ACCESS_KEY_ID?.trim();
    const secretAccessKey = env.AWS_SECRET_ACCESS_KEY?.trim();
    const config = {
      region,
      // Without keys the SDK finds a workload identity.
      credentials:
        accessKeyId && secretAccessKey
          ? { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN?.trim() || undefined }
          : undefined,
      maxAttempts: READ_ATTEMPTS,
      defaultsMode: 'standard',
    } as const;
    this.autoScaling = new AutoScaling({ ...config, endpoint: endpoint('AUTO_SCALING') });
    this.ec2 = new EC2({ ...config, endpoint: endpoint('EC2') });
    this.eks = new EKS({ ...config, endpoint: endpoint('EKS') });
    this.writers = {
      autoScaling: new AutoScaling({ ...config, maxAttempts: 1, endpoint: endpoint('AUTO_SCALING') }),
      eks: new EKS({ ...config, maxAttempts: 1, endpoint: endpoint('EKS') }),
    };
    this.#clock = clock;
    this.#mayWrite = mayWrite;
  }

  /** `action` is the IAM name of the call, so that a refusal says which right is missing. */
  async call<T>(action: string, request: (options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T> {
    if (!action.includes(':Describe')) refuseUnlessLeading(this.#mayWrite);
    const what = `AWS ${action}`;
    return withTimeout(this.#clock, what, (abortSignal) =>
      request({ abortSignal }).catch((error: unknown) => {
        throw translate(what, error, this.#clock.now());
      }),
    );
  }
}

function translate(what: string, error: unknown, now: number): ProviderError {
  const { name = 'Error', $metadata, $response } = sdkError.safeParse(error).data ?? {};
  const [faults, text] = name === 'ValidationError' ? [VALIDATION_FAULTS, messageOf(error)] : [FAULTS, name];
  const fault = faults.find(([pattern]) => pattern.test(text))?.[1] ?? faultOfStatus($metadata?.httpStatusCode ?? 0);
  // AWS answers a bad signature by quoting the request, session token and all.
  const detail = /Signature/.test(name) ? 'check AWS_SECRET_ACCESS_KEY and the clock' : brief(messageOf(error));
  const retryAfter = retryAfterOf($response?.headers['retry-after'], now);
  return new ProviderError(fault, `${what}: ${name}: ${detail}`, { retryAfter });
}
