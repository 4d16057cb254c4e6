import { METHODS } from '../../domain/access/identity.ts';
import { UsageError } from '../../domain/faults.ts';
import type { TokenView } from '../../domain/schemas/access.ts';
import { paragraphs } from '../../domain/text/markdown.ts';
import { accountFor } from '../account.ts';
import { complain, type GlobalOptions, show, table } from '../output.ts';

const dayOf = (at: number): string => new Date(at).toISOString().slice(0, 10);

export async function whoami(options: GlobalOptions): Promise<void> {
  const who = await (await accountFor(options)).whoami();
  const { name, identifiedBy, account, groups, projects } = who;
  const entries = [account, ...groups.map((group) => `group:${group}`)].join(', ');
  show(options, who, () =>
    paragraphs(
      `${name}, identified by ${METHODS[identifiedBy]}. Access rules know you as ${entries}.`,
      projects.length === 0
        ? 'You may not read any project.'
        : table([['PROJECT', 'YOU MAY'], ...projects.map(({ project, rights }) => [project, rights.join(', ')])]),
    ),
  );
}

function tokensText(all: TokenView[]): string {
  if (all.length === 0) return 'There are no personal tokens. Create one with `jidoka tokens create NAME`.';
  const rows = all.map(({ id, name, state, expiresAt, label }) => [id, name, state, dayOf(expiresAt), label]);
  return table([['ID', 'FOR', 'STATE', 'EXPIRES', 'LABEL'], ...rows]);
}

export async function tokens(
  action: string | undefined,
  subject: string | undefined,
  options: GlobalOptions & { label?: string; days?: string },
): Promise<void> {
  const lists = (action ?? 'list') === 'list' && subject === undefined;
  if (!lists && action !== 'create' && !(action === 'revoke' && subject)) {
    throw new UsageError('Say `jidoka tokens`, `jidoka tokens create NAME` or `jidoka tokens revoke ID`.');
  }
  const { tokens } = await accountFor(options);
  if (lists) return show(options, await tokens.list(), tokensText);
  if (action === 'revoke') {
    const revoked = await tokens.revoke(subject ?? '');
    return show(options, revoked, ({ id, name }) => `${name}'s token ${id} is revoked, and its sign-ins have ended.`);
  }
  const days = options.days === undefined ? undefined : Number(options.days);
  const made = await tokens.create({ name: subject, label: options.label, days });
  // The token alone goes to standard output, so that a script can capture it.
  if (!options.json) {
    complain(
      `${made.name}'s token ${made.id} lasts until ${dayOf(made.expiresAt)}. It is not shown again. Set JIDOKA_TOKEN to it:`,
    );
  }
  show(options, made, ({ token }) => token);
}
