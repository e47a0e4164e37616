import type { ErrorData } from "../../../../shared/model/errors.js";

/** Kept for this tab only, and never put in a URL or a cookie, where other pages or logs could use it. */
const TOKEN_KEY = "shardrank-token";
const PATIENCE_MS = 5000;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const isRefusal = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof Refusal && statuses.includes(error.status);

export const hasToken = (): boolean => sessionStorage.getItem(TOKEN_KEY) !== null;

export const setToken = (token: string): void => sessionStorage.setItem(TOKEN_KEY, token);

/** Paths are relative, so that the page also works under a proxy's prefix. */
export async function ask<T>(path: string, method = "GET"): Promise<T> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const response = await fetch(`v1/${path}`, {
    method,
    headers: token === null ? {} : { authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.ok) return response.json();
  const body: { error?: ErrorData } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error?.message ?? `The coordinator answered ${response.status}`);
}
