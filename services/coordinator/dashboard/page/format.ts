const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

export const showCount = (count: number): string => COMPACT.format(count);

export const showShare = (share: number): string => (share > 0 && share < 0.001 ? "<0.1%" : PERCENT.format(share));

export const showClock = (ms: number): string => new Date(ms).toLocaleTimeString("en-GB");

export function showDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60
    ? `${minutes} min ${Math.floor(ms / 1000) % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A worker's id starts with its role, and its end tells it from others, so a long one loses its middle. */
export function showWorker(id: string, most = 27): string {
  const role = id.slice(0, id.indexOf("-") + 1);
  return id.length > most ? `${role}…${id.slice(role.length + 1 - most)}` : id;
}
