import type { Namespace } from '../../rbac/snapshot.ts';
import { byNamespaceAndName, textAt } from '../fields.ts';
import { keptMetadata } from './marks.ts';
import { builtInKind, type PartReader } from './part.ts';

export const NAMESPACES: PartReader<'namespaces', Namespace> = {
  part: 'namespaces',
  kinds: [builtInKind('Namespace', '', 'namespaces', { namespaced: false, metadataOnly: true })],
  reduce({ name, metadata }, { ownerKey, identify }) {
    if (name === 'kube-system' && metadata.uid) identify(textAt(metadata.uid, 'metadata.uid'));
    return {
      name,
      ...(Boolean(metadata.deletionTimestamp) && { terminating: true }),
      ...keptMetadata(metadata, ownerKey),
    };
  },
  assemble: (namespaces) => namespaces.toSorted(byNamespaceAndName),
};
