import { toYaml } from '../../shared/documents/yaml.ts';
import { PURPOSE_CEILINGS, type Template } from '../../shared/governance/built-in-templates.ts';
import { findTemplate, templateManifest } from '../../shared/governance/templates.ts';
import { printable } from '../../shared/input/printable.ts';
import { type Define, withExamples } from '../options.ts';

function templateYaml(template: Template): string {
  const { holders, kinds, scopes, environments } = template;
  const notes = [
    `Standard for: ${holders.join(', ') || `nobody yet. List holders (${kinds.join(', ')}) under templates in the config.`}`,
    `Scopes: ${scopes.map((scope) => (scope === '*' ? 'any ordinary namespace' : scope)).join(', ')}`,
    `Environments: ${environments.join(', ')}`,
  ];
  const comments = notes.map((note) => `# ${printable(note)}\n`).join('');
  return comments + toYaml(templateManifest(template), { flowLevel: 3, lineWidth: -1 });
}

export const define: Define = (command, terminal, open) =>
  withExamples(command, 'templates | kubectl apply -f -', 'templates application-releaser')
    .argument('[name...]', 'only these templates')
    .option('--json', 'print JSON, with the ceiling of each purpose')
    .action(async (names: string[]) => {
      const all = (await (await open()).policy()).checks.templates;
      const named = names.map((name) => findTemplate(all, name));
      const templates = all.filter((template) => names.length === 0 || named.includes(template));
      if (terminal.wantsJson) terminal.json({ templates, purposes: PURPOSE_CEILINGS });
      else terminal.stdout(templates.map(templateYaml).join('---\n'));
    });
