import * as fc from 'fast-check';

/** Random choices that a seed repeats. */
export async function newDice(seed) {
  const numbers = await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 5000 });
  const between = (min, max) => min + (numbers.pop() % (max - min + 1));
  const chance = (share) => between(0, 99) < share * 100;
  const pick = (list) => list[between(0, list.length - 1)];

  function shuffle(list) {
    const rest = [...list];
    return list.map(() => rest.splice(between(0, rest.length - 1), 1)[0]);
  }

  return { between, chance, pick, shuffle };
}
