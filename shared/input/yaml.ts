import {
  CORE_SCHEMA,
  constructFromEvents,
  EVENT_ID,
  type Event,
  mergeTag,
  parseEvents,
  type Schema,
  YAMLException,
} from 'js-yaml';
import { InputError } from './errors.ts';
import type { TextFile } from './text.ts';

const MAX_DEPTH = 100;
const MAX_ALIASED_NODES = 1_000_000;
const WITH_MERGE_KEYS = CORE_SCHEMA.withTags(mergeTag);

/** Faults that cannot be seen in an editor, or that come from pasting. */
const HINTS: [RegExp, string][] = [
  [/^```/m, ' Remove the ``` lines around it.'],
  [/^ *\t/m, ' Indent with spaces, not tabs.'],
  [/(^ *|:)\u00a0/m, ' It has a no-break space where a plain space belongs.'],
];

export interface Yaml {
  documents: unknown[];
  /** The line on which each item of a top-level list starts, in the order of the items. */
  itemLines(): number[];
}

export function parseYaml({ name, text }: TextFile, schema: Schema = WITH_MERGE_KEYS): Yaml {
  try {
    const events = parseEvents(text, { maxDepth: MAX_DEPTH });
    refuseAliasBomb(name, text, events);
    const documents = constructFromEvents(events, { source: text, schema, maxTotalMergeKeys: MAX_ALIASED_NODES });
    return { documents, itemLines: () => itemLines(text, events) };
  } catch (cause) {
    if (!(cause instanceof YAMLException)) throw cause;
    // The library's own message quotes the lines around the fault, and its reason the value, which may be a credential.
    const line = cause.mark ? `, line ${cause.mark.line + 1}` : '';
    const hint = HINTS.find(([sign]) => sign.test(text))?.[1] ?? '';
    throw new InputError(`${name}${line} is not valid YAML: ${cause.reason.replace(/ ?(["!<]|: ).*/s, '')}.${hint}`, {
      cause,
    });
  }
}

/** Aliases share their nodes when parsed, but whatever walks the result pays for every repeat. */
function refuseAliasBomb(name: string, text: string, events: Event[]): void {
  const sizes = new Map<string, number>();
  const open: { anchor: string; from: number }[] = [];
  let nodes = 0;
  let aliased = 0;
  for (const event of events) {
    if (event.type === EVENT_ID.POP) {
      const closed = open.pop();
      if (closed?.anchor) sizes.set(closed.anchor, nodes - closed.from);
    } else if (event.type === EVENT_ID.ALIAS) {
      const size = sizes.get(text.slice(event.anchorStart, event.anchorEnd)) ?? 1;
      nodes += size;
      aliased += size;
      if (aliased > MAX_ALIASED_NODES)
        throw new InputError(`${name} has aliases that expand to over a million values.`);
    } else if (event.type === EVENT_ID.SCALAR) {
      nodes++;
    } else {
      const anchor = event.type === EVENT_ID.DOCUMENT ? '' : text.slice(event.anchorStart, event.anchorEnd);
      // Until it closes, an alias to this node would contain itself.
      if (anchor) sizes.set(anchor, Number.POSITIVE_INFINITY);
      open.push({ anchor, from: nodes++ });
    }
  }
}

function itemLines(text: string, events: Event[]): number[] {
  const lines: number[] = [];
  const open: Event[] = [];
  let line = 1;
  let counted = 0;
  for (const event of events) {
    if (event.type === EVENT_ID.POP) {
      open.pop();
      continue;
    }
    if (open.length === 2 && open[1]?.type === EVENT_ID.SEQUENCE && event.type !== EVENT_ID.DOCUMENT) {
      const start = 'start' in event ? event.start : 'valueStart' in event ? event.valueStart : event.anchorStart;
      for (; counted < start; counted++) if (text[counted] === '\n') line++;
      lines.push(line);
    }
    if (event.type !== EVENT_ID.SCALAR && event.type !== EVENT_ID.ALIAS) open.push(event);
  }
  return lines;
}
