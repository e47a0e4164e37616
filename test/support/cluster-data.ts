/** Seeded clicks, with a hot page, many ties, and now and then a quoted cell that holds a comma and a line break. */
export function clicks(rows, { groups = 200, seed = 1 } = {}) {
  let state = seed;
  const random = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  const lines = ["page,user,clicks,note"];
  for (let row = 0; row < rows; row++) {
    const note = random(50) === 0 ? `"a,""b""\np1,u1,9999999,x"` : `n${row}`;
    lines.push(`p${random(3) === 0 ? 0 : random(groups)},u${random(500)},${random(1000)},${note}`);
  }
  return `${lines.join("\n")}\n`;
}
