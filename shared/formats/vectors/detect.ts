const NUMBER = String.raw`[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?`;
const LABELS = new RegExp(`^${NUMBER}(?:,${NUMBER})*$`, "i");
const PAIR = new RegExp(String.raw`^(?:\d+|qid):${NUMBER}$`, "i");

/** Whether the first line of a file's text, past any comments, is a label and then `index:value` pairs. */
export function looksLikeLibsvm(head: string): boolean {
  const line = head.split("\n").find((text) => !/^\s*(#|$)/.test(text)) ?? "";
  const [label, ...pairs] = line.split("#")[0].trim().split(/ +/);
  // The head may end in the middle of the line's last pair.
  if (head.endsWith(line) && pairs.length > 1) pairs.pop();
  return LABELS.test(label) && pairs.length > 0 && pairs.every((pair) => PAIR.test(pair));
}
