import type { Heading } from '../../records/report.ts';

/** Files of several reports can share a folder. */
export function fileStem({ name, soFar, amendment }: Heading): string {
  return `${name}${soFar ? '-so-far' : ''}${amendment > 0 ? `-amendment-${amendment}` : ''}`;
}
