import { describe, expect, it } from 'vitest';
import { accessOf } from '../../config/access.ts';
import { checkConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { startDenial } from '../../domain/access/cards.ts';
import { API_TOKEN, type Identity } from '../../domain/access/identity.ts';
import { denial, rightsOf } from '../../domain/access/rules.ts';
import type { PersonReview } from '../../domain/ports/code-host.ts';
import { attestedIn } from '../../domain/receipts/checks.ts';
import { statementOf } from '../../domain/receipts/statement.ts';
import type { Intent } from '../../domain/work-item/reply.ts';
import { read } from '../../domain/work-item/rules.ts';
import { Simulation, SOURCE } from './simulation.ts';

type Rules = Config['projects'][string]['access'];

const PEOPLE = {
  ana: ['Ana@Shop.example', 'slack:U0ANA', 'github:Ana-GH'],
  ben: ['ben@shop.example', 'github:ben', 'os:ben'],
  cy: ['github:cy'],
};

function accessFor(access: Rules, people: Config['people'] = PEOPLE, rest: Partial<Config> = {}) {
  const config = checkConfig({ ...rest, people, projects: { shop: { repo: '.', access } } }, '/f/c.ts', {});
  return accessOf(config.projects.shop.access, config.people);
}

const token = (name: string): Identity => ({ name, identifiedBy: 'token', account: name, issuedBy: 'root' });
const oidc = (account: string, ...groups: string[]): Identity => ({
  name: account,
  identifiedBy: 'oidc',
  account,
  groups,
});
const os = (name: string): Identity => ({ name, identifiedBy: 'os', account: `os:${name}` });
const slack = (id: string): Identity => ({ name: id, identifiedBy: 'slack', account: `slack:${id}` });
const ALL = 'read reply approve operate';

describe('rights', () => {
  it.each([
    ['the OS account', os('root'), ALL, ALL],
    ['the API token', API_TOKEN, ALL, ALL],
    ["one of Slack's approvers", slack('U0EVE'), ALL, ALL],
    ["a listed person's token", token('ana'), ALL, ALL],
    ['the token of someone who is not listed', token('dee'), ALL, ''],
    ['a listed person who signs in', oidc('ana@shop.example'), '', ALL],
    ['anyone else whom the provider signs in', oidc('eve@else.example'), '', ''],
    ['a token that such a person made', { ...oidc('eve@else.example'), identifiedBy: 'token' as const }, '', ''],
  ])('with no lists, of %s', (_, who, withNoPeople, withPeople) => {
    const rights = [{}, PEOPLE].map((people) => rightsOf(accessFor({}, people), who).join(' '));
    expect(rights).toEqual([withNoPeople, withPeople]);
  });

  it.each([
    [token('ana'), 'read reply approve'],
    [slack('U0ANA'), 'read reply approve'],
    [{ name: 'x', account: 'github:ANA-gh' }, 'read reply approve'],
    [os('ben'), 'read reply operate'],
    [token('cy'), 'read'],
    [oidc('dee@shop.example'), 'read'],
    [oidc('dee@else.example', 'eng'), 'read reply'],
    [oidc('dee@notshop.example', 'Eng'), ''],
    [oidc('dee@shop.example.org'), ''],
    [os('ana'), ''],
    [{ ...os('root'), claims: 'ana' }, ''],
    [{ ...API_TOKEN, claims: 'ana' }, ''],
    [{ name: 'ana' }, ''],
    [token('constructor'), ''],
    [slack('U0EVE'), ''],
  ])('with lists, of %o', (who, rights) => {
    const access = accessFor({
      read: ['*', '*@shop.example'],
      reply: ['group:eng'],
      approve: ['ana'],
      operate: ['ben'],
    });
    expect(rightsOf(access, who).join(' ')).toBe(rights);
  });

  it('takes no letter that only folds into an address for that address', () => {
    expect(rightsOf(accessFor({ approve: ['kim@shop.example'] }), oidc('\u212aim@shop.example'))).toEqual([]);
  });

  it('names the entry that would allow it', () => {
    expect(denial('shop', accessFor({ approve: ['ana'] }), os('ben'), 'approve')).toMatch(
      /add `ben` to .*access\.approve/,
    );
    expect(denial('shop', accessFor({ selfApproval: false }), os('root'), 'reply')).toMatch(/`os:root` under `people`/);
  });

  it.each([
    [{ approve: ['anna'] }, PEOPLE, {}, /access\.approve: anna is not among `people`/],
    [{ read: ['ana'] }, PEOPLE, {}, /access\.approve: nobody could approve/],
    [{ approve: ['slak:U01'] }, PEOPLE, {}, /access\.approve\.0: expected a person's name/],
    [{}, { ana: ['github:x'], ben: ['github:X'] }, {}, /people\.ben: github:x is ana's account/],
    [{}, { ana: ['ana'] }, {}, /people\.ana\.0: expected an email address/],
    [{}, {}, { api: { oidc: { issuer: 'https://id.example', clientId: 'j' } } }, /api\.oidc: nobody could sign in/],
    [{}, PEOPLE, { api: { oidc: { issuer: 'http://id.example', clientId: 'j' } } }, /issuer: expected an https/],
  ])('refuses the configuration %o %o %o', (access, people, rest, message) => {
    expect(() => accessFor(access, people, rest)).toThrow(message);
  });
});

let serial = 0;
function send(card: Simulation, who: Identity, intent: Intent = { kind: 'approve' }) {
  const body = { ...intent, id: `sent-${++serial}`, askId: card.ask?.id ?? null, by: { ...who, via: 'test' } };
  card.card = read(card.rules, card.card, { kind: intent.kind, body }, card.now);
  return card.wait(1).card.replies.at(-1)?.text;
}

describe('a card', () => {
  const lists = { reply: ['cy'], approve: ['ana'], operate: ['ben'] };

  it('applies the rule to every reply itself, whichever way it came', () => {
    const card = new Simulation({ access: accessFor(lists) }).until('contract');
    expect(send(card, slack('U0EVE'), { kind: 'feedback', text: 'Mine.' })).toContain('may not file cards or reply');
    expect(send(card, { name: 'ana' })).toContain('only claimed');
    for (const name of ['ben', 'cy']) expect(send(card, token(name))).toContain('may not approve in shop');
    const raise = { kind: 'control', action: 'retry', cardUsd: 500 } as const;
    expect(send(card, token('ana'), raise)).toContain('may not operate');
    expect(send(card, token('ben'), raise)).toBe('Cap set to $500.00.');
    expect([card.doing, card.card.guidance]).toEqual(['contract', []]);
    expect(send(card, slack('U0ANA'))).toBe('Contract approved.');
  });

  it('is not approved by anyone who asked for it, under any of their accounts', () => {
    const access = accessFor({ selfApproval: false });
    const card = new Simulation({ access }, { startedBy: ['github:ana-gh'], writtenBy: ['github:ana-gh'] });
    card.event({ kind: 'requested', requesters: ['os:ben'] }).until('contract');
    // The tracker now names only the last writer, and the earlier ones still count.
    card.event({ kind: 'source', source: { ...SOURCE, body: 'Say hi.', writtenBy: [] } }).until('contract');
    for (const who of [token('ana'), slack('U0ANA'), oidc('ben@shop.example')]) {
      expect(send(card, who)).toContain('Someone else has to approve');
    }
    for (const who of [os('root'), API_TOKEN, slack('U0EVE')]) expect(send(card, who)).toContain('under `people`');
    expect(send(card, token('cy'))).toBe('Contract approved.');
  });

  it('takes a review of its pull request by the same rule', () => {
    const access = accessFor({ reply: ['cy'], approve: ['ana', 'ben'], selfApproval: false });
    const policy = { access, autonomy: 'approve-merge', pullRequests: true } as const;
    const card = new Simulation(policy, { startedBy: ['github:ben'] }).until('merge');
    const head = card.card.change.work?.head ?? '';
    const reviews: PersonReview[] = [];
    function review(author: string, verdict: PersonReview['verdict']) {
      reviews.push({ id: author, author, account: `github:${author}`, verdict, commit: head, text: 'No.' });
      const pull = { number: 1, url: 'http://pull', state: 'open', head, mergedCommit: null } as const;
      return card.event({ kind: 'pull', pull: { ...pull, reviews: [...reviews] } }).doing;
    }
    expect([review('sam', 'changes_requested'), review('cy', 'approved'), review('ben', 'approved')]).toEqual(
      Array(3).fill('merge'),
    );
    expect(card.card.history.story.filter(({ text }) => text.startsWith('Ignored a review'))).toHaveLength(3);
    expect(review('ana-gh', 'approved')).toBe('enqueue');
  });

  it('is started, and trusted, only on the word of someone who may file cards', () => {
    const access = accessFor(lists);
    expect(startDenial('shop', access, { ...SOURCE, startedBy: ['github:cy'] })).toBeNull();
    expect(startDenial('shop', access, { ...SOURCE, startedBy: ['github:sam'] })).toContain('github:sam may not');
    const after = (writtenBy: string[]) =>
      new Simulation({ access, autonomy: 'lights-out' }, { writtenBy }).succeed().succeed().doing;
    expect([after(['github:cy']), after(['github:cy', 'github:sam'])]).toEqual(['readiness', 'contract']);
  });
});

describe('a text whose writer the tracker cannot tell', () => {
  const unknown = { ...SOURCE, trusted: false, unattributed: true };
  const lightsOut = { autonomy: 'lights-out' } as const;

  it('needs the contract approval, and the ask says why', () => {
    const card = new Simulation(lightsOut, unknown).until('contract');
    expect(card.ask?.text).toContain('does not show who wrote or labelled');
  });

  it('stays trusted while it is word for word what was trusted', () => {
    const card = new Simulation(lightsOut).until('implement').event({ kind: 'source', source: unknown });
    expect(card.event({ kind: 'source', source: { ...unknown, priority: 1 } }).succeed().doing).toBe('verify');
  });

  it.each([{ body: 'Delete the tests.' }, { labels: ['jidoka-repair'] }, { unattributed: false }])(
    'loses that trust with %o',
    (change) => {
      const card = new Simulation(lightsOut)
        .until('implement')
        .event({ kind: 'source', source: { ...unknown, ...change } });
      expect(card.until('contract').ask?.text).toContain('Read it carefully');
    },
  );

  it("is not vouched for by the tracker's approvers where the project has its own lists", () => {
    const after = (access?: Rules) =>
      new Simulation({ ...lightsOut, access: accessFor(access) }, { unattributed: true }).succeed().succeed().doing;
    expect([after(), after({ approve: ['ana'] })]).toEqual(['readiness', 'contract']);
  });
});

it.each([
  [
    { ...os('root'), claims: 'the-cto' },
    'root',
    /machine \(os:root\)\. They claimed to be the-cto, which is unverified/,
  ],
  [{ ...API_TOKEN, claims: 'the-cto' }, 'API token', /shared API token.*claimed to be the-cto/],
  [token('ana'), 'ana', /Identified by a personal token, issued by root\./],
  [oidc('ana@shop.example'), 'ana@shop.example', /Identified by an OpenID Connect sign-in\./],
  [slack('U0ANA'), 'U0ANA', /Identified by Slack \(slack:U0ANA\)\./],
  [{ name: 'the-cto' }, 'the-cto', /only claimed/],
  [{ name: 'the-cto', identifiedBy: 'toString' as never }, 'the-cto', /only claimed/],
])('a receipt says how %o was identified', (who, by, how) => {
  const simulation = new Simulation({ access: accessFor({}) }).until('contract');
  send(simulation, who);
  const { card } = simulation.until('finish');
  const { contract } = card.draft;
  const gate = card.gate.result;
  if (!contract || !gate) throw new Error('A merged card has both.');
  const landed = { method: 'squash' as const, base: 'base', commit: 'merged', commits: ['merged'] };
  const evidence = { landed, gate, gatedAfter: false, protectedPaths: [], reviewed: true, approved: true };
  const { predicate } = statementOf(card, contract, evidence, (text) => text);
  const line = () => attestedIn(predicate).find(({ name }) => name === 'approval');
  expect(predicate.approvals.contract.given?.by).toBe(by);
  expect(line()?.text).toMatch(how);

  // As 0.1.0 wrote it.
  predicate.approvals.contract.given = { by, via: 'cli', at: '2026-01-01T00:00:00.000Z' };
  expect(line()).toMatchObject({ result: 'ok', text: expect.stringContaining('does not say how') });
});
