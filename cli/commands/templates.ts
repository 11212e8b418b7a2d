import { toYaml } from '../../shared/documents/yaml.ts';
import { PURPOSE_CEILINGS, type Template } from '../../shared/governance/built-in-templates.ts';
import { templateManifest } from '../../shared/governance/templates.ts';
import { InputError } from '../../shared/input/errors.ts';
import { printable } from '../../shared/input/printable.ts';
import { type Define, withExamples } from '../options.ts';
import { openWorkspace } from '../workspace.ts';

function documentOf(template: Template): string {
  const { holders, kinds, scopes, environments } = template;
  const notes = [
    `Standard for: ${holders.join(', ') || `nobody yet. List holders (${kinds.join(', ')}) under templates in the config.`}`,
    `Scopes: ${scopes.map((scope) => (scope === '*' ? 'any ordinary namespace' : scope)).join(', ')}`,
    `Environments: ${environments.join(', ')}`,
  ];
  return (
    notes.map((note) => `# ${printable(note)}\n`).join('') +
    toYaml(templateManifest(template), { flowLevel: 3, lineWidth: -1 })
  );
}

export const define: Define = (command, terminal) =>
  withExamples(command, 'templates | kubectl apply -f -', 'templates application-releaser')
    .argument('[name...]', 'only these templates')
    .option('--json', 'print JSON, with the ceiling of each purpose')
    .action(async (names: string[], { json }: { json?: boolean }) => {
      const all = (await (await openWorkspace(command, terminal)).policy()).checks.templates;
      const stray = names.find((name) => !all.some((template) => template.name === name));
      if (stray)
        throw new InputError(`No template is called ${stray}. There are: ${all.map(({ name }) => name).join(', ')}.`);
      const templates = all.filter(({ name }) => names.length === 0 || names.includes(name));
      if (json) terminal.json({ templates, purposes: PURPOSE_CEILINGS });
      else terminal.stdout(templates.map(documentOf).join('---\n'));
    });
