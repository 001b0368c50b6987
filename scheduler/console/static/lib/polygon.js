// Polygons as lists of corners { x, y }, and as the text that a user types.

const CORNER = /(\d*\.?\d+)\s*,\s*(\d*\.?\d+)(?=[\s;)]|$)/g;

export const cornersIn = (text) => [...text.matchAll(CORNER)].map(([, x, y]) => ({ x: Number(x), y: Number(y) }));
export const textOf = (polygon) => polygon.map(({ x = 0, y = 0 }) => `${x},${y}`).join(" ");

/** Whether the text holds anything but corners. Brackets and semicolons may stand between them. */
export const isMistyped = (text) => /[^\s;()]/.test(text.replace(CORNER, " "));

const turn = (a, b, c) => Math.sign((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x));
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const edgesOf = (polygon) => polygon.map((corner, index) => [corner, polygon[(index + 1) % polygon.length]]);

export function crossesItself(polygon) {
  const edges = edgesOf(polygon);
  const cross = ([a, b], [c, d]) => turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0;
  return edges.some((edge, index) => edges.slice(index + 2).some((other) => cross(edge, other)));
}

/** Cheapest insertion: the corner goes into the edge that it lengthens least, where no edges then cross. */
export function withCorner(polygon, corner) {
  const ways = edgesOf(polygon)
    .map(([a, b], index) => ({ index, detour: distance(a, corner) + distance(corner, b) - distance(a, b) }))
    .sort((a, b) => a.detour - b.detour)
    .map(({ index }) => polygon.toSpliced(index + 1, 0, corner));
  return ways.find((way) => !crossesItself(way)) ?? [...polygon, corner];
}
