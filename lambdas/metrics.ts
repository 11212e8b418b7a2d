export const NAMESPACE = 'RbacLedger';

/** What the functions count, and the stack's alarms watch. */
export type Metric =
  | 'FleetRuns'
  | 'ReminderRuns'
  | 'ReclaimRuns'
  | 'ClustersRead'
  | 'ClustersUnreadable'
  | 'PolicyProblems'
  | 'MessagesSent'
  | 'DeliveriesFailed'
  | 'RechecksRefused'
  | 'BindingsReclaimed'
  | 'ReclaimsFailed'
  | 'LocksExtended';
