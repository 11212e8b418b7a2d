import type { Type } from 'js-yaml';

// js-yaml exports its tags, but its typings leave them out.
declare module 'js-yaml' {
  export const types: Record<'merge' | 'null', Type>;
}
