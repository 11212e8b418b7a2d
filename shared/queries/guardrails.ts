import pMap from 'p-map';
import type { GuardrailSnapshot } from '../guardrails/protections.ts';
import { surveyGuardrails } from '../guardrails/survey.ts';
import { GUARDRAIL_PARTS, type GuardrailPart, NOT_INSTALLED } from '../rbac/guardrail-parts.ts';
import {
  isForbidden,
  loadGuardrailMemory,
  loadSnapshot,
  type ReadCluster,
  type SnapshotRecord,
} from '../records/fleet.ts';
import type { View } from '../timeline/view.ts';
import type { ClusterGuardrails, GuardrailSource } from './guardrail-status.ts';

function sourceOf(part: GuardrailPart, context: GuardrailSnapshot, record: SnapshotRecord): GuardrailSource {
  const content = context[part];
  const carriedFrom = record.carried[part] ?? null;
  if (!content || carriedFrom) {
    const reason = record.gaps[part] ?? 'It was not in this reading.';
    return { status: isForbidden(record, part) ? 'not-permitted' : 'not-collected', reason, carriedFrom };
  }
  if (content === NOT_INSTALLED) return { status: NOT_INSTALLED, reason: null, carriedFrom };
  const items = Array.isArray(content) ? content : content.reported;
  return { status: items.length > 0 ? 'found' : 'none-found', reason: null, carriedFrom };
}

export async function loadGuardrails(
  { ledger }: View,
  { name, snapshot: record }: ReadCluster,
): Promise<ClusterGuardrails> {
  // Files may have bindings in a namespace, and no object for it.
  const listsNamespaces = record.origin.kind === 'api' && !record.gaps.namespaces;
  const context = await loadSnapshot(
    ledger,
    record.manifest,
    listsNamespaces ? GUARDRAIL_PARTS : [...GUARDRAIL_PARTS, 'rbac'],
  );
  const sources = Object.fromEntries(GUARDRAIL_PARTS.map((part) => [part, sourceOf(part, context, record)]));
  return {
    cluster: name,
    takenAt: record.takenAt,
    sources: sources as ClusterGuardrails['sources'],
    ...surveyGuardrails(
      context,
      await loadGuardrailMemory(ledger, record),
      record.carried.kyvernoPolicies ?? record.takenAt,
    ),
  };
}

/** The guardrails of each cluster that has a snapshot. The view's coverage speaks for the others. */
export function guardrailsIn(view: View): Promise<ClusterGuardrails[]> {
  return pMap(view.clusters, (cluster) => loadGuardrails(view, cluster), { concurrency: 4 });
}
