import { printable } from '../../input/printable.ts';
import type { Section } from './data.ts';

export const GUIDE = `EVIDENCE PACK: WHO COULD DO WHAT IN KUBERNETES

Unzip the whole folder, then open index.html in a browser. It needs no network.

Who could read production secrets on a given day, and who approved it?
  1. On the tab "Who could", choose the day, "Reads secrets" and "All production".
  2. Read the box above the table. It names any cluster that could not be seen that day.
  3. Each row is a person, group or program. A group shows its members of that day. The last
     column names the approver, or says that nobody approved it.
  4. Choose a name for its timeline. "Download CSV" saves what the tab shows, all pages of it.

Is it complete?
  Read the tab "Proof", or completeness.txt: clusters expected and collected, each gap, totals
  that add up, and what no snapshot can show.

Is it unedited?
  You need something that did not come with this pack: the ledger hash in the last report that
  was mailed to you before the pack was made, or the public key that signs the ledger.
  - In the browser: on the tab "Proof", paste the hash and choose this folder. That checks the
    stored evidence. It cannot check the page itself or the spreadsheets against that evidence.
  - In full, with a copy of rbac-ledger that you got yourself:
        rbac-ledger verify FOLDER --head HASH        (or --key PUBLIC-KEY.pem)
    This also makes the page and every other file again from the evidence, and compares them.
  Saving a file from a spreadsheet program counts as an edit, so work on copies.

Stored evidence, whose hashes are in the ledger
  evidence/ledger/                 every ledger entry, each naming the hash of the one before
  evidence/objects/, documents/    the snapshots, findings, policies and reports used here

Derived from it. Without rbac-ledger, only SHA256SUMS covers these, and whoever edits a file
can edit that too.
  index.html, completeness.txt     the page, and the statement of completeness
  grants/people.csv                every grant to a user, group or AWS identity
  grants/service-accounts.csv      every grant to a program
  grants/group-members.csv         who was in which group, and when
  grants/temporary.csv             grants with an end date, at the end of the pack's time
  changes.csv                      each grant added, removed or changed, snapshot by snapshot
  findings.csv, exceptions.csv     risks found, and the register of approvals, at the end
  guardrails.csv                   what each namespace lets run, at the end
  coverage.csv, runs.csv           each cluster on each day; when, how and by whom it was read
  snapshots/                       roles and bindings as YAML, a file for each time they changed
  reports/, reviews/               reports and access reviews of this time, if there are any
  pack.json                        which time and clusters the pack was made for

Words
  cluster      a group of machines that runs programs; a namespace is one area within it
  secret       a password, key or token that is stored in a cluster
  subject      a user, a group, a service account (a program) or an AWS identity (iam)
  grant        one subject holding one role, in one namespace or cluster-wide
  snapshot     a record of a cluster's grants at one instant
  exception    a named person's approval of risky access, with an end date
`;

export function statementText(title: string, sections: Section[]): string {
  const blocks = sections.map(({ heading, lines }) => [heading, ...lines.map((line) => `  - ${printable(line)}`)]);
  return `STATEMENT OF COMPLETENESS: ${title}\n\n${blocks.map((lines) => `${lines.join('\n')}\n`).join('\n')}`;
}
