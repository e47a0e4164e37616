export function sum<T>(items: readonly T[], amount: (item: T) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}
