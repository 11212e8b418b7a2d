import { join } from 'node:path';
import { compareCoverage } from './compare-queries.ts';
import { caseLine, grantLine, unique } from './comparison.ts';
import { groupMembers } from './model.ts';

export async function compareReview({ project, check }, { name, atEnd }) {
  const what = `review ${name}`;
  await project.json('review', 'start', '--period', name, '--out', join(project.dir, `review-${name}`));
  const { rows, coverage } = await project.json('review', 'status', '--period', name, '--rows');

  compareCoverage(check, what, coverage, atEnd);
  check.same(
    `${what}, grants`,
    rows.flatMap((row) =>
      row.places.flatMap(({ cluster, namespaces }) =>
        namespaces.map((namespace) => grantLine({ ...row, cluster, namespace })),
      ),
    ),
    atEnd.grants.map(grantLine),
  );
  check.same(
    `${what}, rows and members`,
    rows.map((row) => `${caseLine(row)} [${row.members.toSorted()}]`),
    unique(atEnd.grants.map((grant) => `${caseLine(grant)} [${groupMembers(atEnd.policy, grant.subject)}]`)),
  );
  check.same(
    `${what}, risks`,
    rows.flatMap((row) =>
      row.risks.filter((risk) => !risk.byOtherRole).map((risk) => `${caseLine(row)} ${risk.check}`),
    ),
    unique(atEnd.findings.map((finding) => `${caseLine(finding)} ${finding.check}`)),
  );
}
