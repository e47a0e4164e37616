/** The S3 client, its URLs and its errors. */
import { paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import { InputError, ShardrankError } from "../../model/errors.js";

const CONNECT_TIMEOUT_MS = 10_000;
const SILENCE_TIMEOUT_MS = 60_000;
const DEFAULT_REGION = "us-east-1";

export interface Location {
  Bucket: string;
  Key: string;
}

/** The key is taken as written, with no percent-decoding, as the AWS command line takes it. */
export function parseUrl(url: string): Location {
  const [, Bucket, Key = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/s.exec(url) ?? [];
  if (Bucket) return { Bucket, Key };
  // The URL is not repeated, since what is wrong with it may be a secret before an @.
  throw new InputError("BAD_URL", "An S3 URL must have the form s3://BUCKET/KEY", {
    hint: "Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL.",
  });
}

/** What the keys inside a folder start with. */
export const folderPrefix = (key: string): string => (key === "" || key.endsWith("/") ? key : `${key}/`);

let current: { settings: string; client: S3Client } | undefined;

/** One client, and so one pool of connections, for as long as the AWS variables stay the same. */
export function s3(): S3Client {
  const { env } = process;
  // The notice is about future releases of the SDK, and would be printed by every thread of every job.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const settings = JSON.stringify(Object.entries(env).filter(([name]) => name.startsWith("AWS_")));
  if (current?.settings === settings) return current.client;
  const client = new S3Client({
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || (env.AWS_PROFILE ? undefined : DEFAULT_REGION),
    followRegionRedirects: true,
    // A server of one's own rarely has a DNS name for each bucket.
    forcePathStyle: Boolean(env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL),
    requestHandler: { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: SILENCE_TIMEOUT_MS },
  });
  current = { settings, client };
  return client;
}

interface S3Failure extends NodeJS.ErrnoException {
  $metadata?: { httpStatusCode?: number };
}

export const statusOf = (error: unknown): number | undefined => (error as S3Failure).$metadata?.httpStatusCode;

const CREDENTIALS_HINT = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.";
const SERVER_HINT = "Check the network, AWS_ENDPOINT_URL and AWS_REGION.";

/** Mistakes that the user can mend, by the error's name or else its HTTP status. */
const MISTAKES: Record<string, [reason: string, hint?: string]> = {
  CredentialsProviderError: ["no credentials were found", CREDENTIALS_HINT],
  InvalidAccessKeyId: ["the access key is not known", CREDENTIALS_HINT],
  SignatureDoesNotMatch: ["the secret key is wrong", CREDENTIALS_HINT],
  ExpiredToken: ["the session token has expired", "Renew AWS_SESSION_TOKEN."],
  AuthorizationHeaderMalformed: ["the region is wrong", "Set AWS_REGION."],
  InvalidObjectState: ["the object is archived", "Restore it first."],
  InvalidBucketName: ["that is not a bucket's name"],
  NoSuchBucket: ["there is no such bucket"],
  403: ["access is denied", `${CREDENTIALS_HINT} They need permission for this bucket and key.`],
  404: ["there is no such object"],
};

/** Keeps only the failure's name: a server's own message, and so the `cause`, may repeat keys and signatures. */
export function explain(verb: "read" | "write", url: string, error: unknown): Error {
  if (error instanceof ShardrankError) return error;
  const { name, code } = error as S3Failure;
  const status = statusOf(error);
  const [reason, hint] = MISTAKES[name] ?? MISTAKES[status ?? ""] ?? [];
  if (reason) {
    return new InputError(
      verb === "read" ? "UNREADABLE_INPUT" : "UNWRITABLE_OUTPUT",
      `Cannot ${verb} ${url}: ${reason}`,
      { hint },
    );
  }
  const what = status ? `the server answered ${status} (${name})` : `the request failed (${code ?? name})`;
  return new ShardrankError("STORAGE_FAILED", `Cannot ${verb} ${url}: ${what}`, { hint: SERVER_HINT });
}

export function explained<T>(verb: "read" | "write", url: string, work: Promise<T>): Promise<T> {
  return work.catch((error) => Promise.reject(explain(verb, url, error)));
}

export interface Entry {
  Key: string;
  Size?: number;
  LastModified?: Date;
  ETag?: string;
}

/** The objects whose keys start with `Prefix`, a page at a time. With a `Delimiter`, folders stand for their contents. */
export async function* listPages(Bucket: string, Prefix: string, Delimiter?: string): AsyncIterable<Entry[]> {
  for await (const page of paginateListObjectsV2({ client: s3() }, { Bucket, Prefix, Delimiter })) {
    const folders = (page.CommonPrefixes ?? []).map((folder) => ({ Key: folder.Prefix }));
    yield [...(page.Contents ?? []), ...folders] as Entry[];
  }
}
