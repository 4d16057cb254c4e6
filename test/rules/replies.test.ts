import { expect, it } from 'vitest';
import { read } from '../../domain/card/inbox.ts';
import { ticketFor } from '../../domain/card/orders.ts';
import { standsBy } from '../../domain/card/present.ts';
import { terminalCommands } from '../../domain/text/commands.ts';
import type { ControlAction } from '../../domain/work-item/reply.ts';
import { DRAFT, Simulation } from './simulation.ts';

const approve = { kind: 'approve' } as const;
const feedback = { kind: 'feedback', text: 'Shorter.' } as const;
const control = (action: ControlAction) => ({ kind: 'control', action }) as const;

it('a reply to an old ask is refused, even when the new contract reads the same', () => {
  const sim = new Simulation().until('contract');
  const first = sim.card.ask?.id;
  sim.reply(feedback);
  sim.succeed();
  expect(sim.reply(approve, first)).toMatchObject({
    status: 'refused',
    text: expect.stringContaining('no longer stands'),
  });
  expect(sim.reply(approve, null)?.status).toBe('refused');
  expect(sim.doing).toBe('contract');
});

it('the same id counts once', () => {
  const sim = new Simulation().until('merge');
  for (let sent = 0; sent < 3; sent++) sim.reply(feedback, null, 'once');
  expect(sim.card.guidance).toHaveLength(1);
});

it.each([
  ['contract', { kind: 'answer', text: 'Yes.' }, 'does not settle'],
  ['contract', control('retry'), 'not parked'],
  ['contract', { kind: 'feedback', text: ' \n' }, 'no text'],
  ['contract', { kind: 'feedback', text: 'é'.repeat(17_000) }, 'the limit is 32 KB'],
  ['implement', approve, 'asks nothing'],
  ['finish', control('cancel'), 'merged already'],
] as const)('at %s, a reply is refused: %#', (doing, intent, why) => {
  const sim = new Simulation().until(doing);
  expect(sim.reply(intent)).toMatchObject({ status: 'refused', text: expect.stringContaining(why) });
  expect(sim.doing).toBe(doing);
});

it.each([
  ['draft', 'draft'],
  ['contract', 'draft'],
  ['verify', 'fix'],
  ['merge', 'fix'],
  ['finish', 'followUp'],
])('feedback at %s leads to %s', (doing, next) => {
  const sim = new Simulation().until(doing);
  const running = sim.begun;
  sim.reply(feedback);
  expect((running ? sim.succeed() : sim).doing).toBe(next);
});

it('feedback during a turn is not taken as heard by that turn', () => {
  const sim = new Simulation().until('implement');
  sim.reply(feedback);
  expect(sim.succeed().doing).toBe('fix');
});

it('feedback on plan_wrong redrafts, and tells the draft what went wrong', () => {
  const sim = new Simulation()
    .until('readiness')
    .turn({ kind: 'judged', readiness: { ready: false, problem: 'No such API.' } });
  sim.reply(feedback);
  expect([sim.doing, sim.card.setback]).toEqual(['draft', expect.stringContaining('No such API.')]);
});

it("a contract's questions are asked at every autonomy, and not again once answered", () => {
  const drafted = {
    kind: 'drafted',
    draft: { ...DRAFT, questions: ['Which colour?', 'How big?'] },
    grants: [],
  } as const;
  const sim = new Simulation({ autonomy: 'lights-out' }).until('draft').turn(structuredClone(drafted) as never);
  expect(sim.card.ask).toMatchObject({ kind: 'question', text: '- Which colour?\n- How big?' });
  sim.reply({ kind: 'answer', text: 'Blue, and small.' });
  expect(sim.turn(structuredClone(drafted) as never).doing).toBe('readiness');
});

it('a pause keeps the ask and starts no step', () => {
  const sim = new Simulation().until('contract');
  const { ask } = sim.card;
  sim.reply(control('pause'));
  expect(sim.card.ask).toEqual(ask);
  sim.reply(approve);
  expect(sim.doing).toBe('wait');
  sim.reply(control('resume'));
  expect(sim.doing).toBe('readiness');
});

it('a restart keeps the approved contract, and drops the work of the turn that it interrupts but not its cost', () => {
  const sim = new Simulation().until('implement');
  sim.reply(control('restart'));
  expect(sim.succeed().card).toMatchObject({ work: null, turns: { length: 3 } });
  expect(sim.doing).toBe('readiness');
});

it('a card that is cancelled in the queue waits for its word, and follows a merge that was under way', () => {
  const sim = new Simulation().until('enqueue').succeed();
  const ticket = sim.card.ticket?.id ?? '';
  expect(standsBy(sim.card, ticket, sim.now)).toBe(true);
  sim.reply(control('cancel'));
  expect(standsBy(sim.card, ticket, sim.now)).toBe(false);
  expect(sim.succeed().doing).toBe('wait');
  expect(
    sim.news({ kind: 'landing', ticket, result: { kind: 'merged', commit: 'abc' } }).until('done').card.dropped,
  ).toBeNull();
});

it('a card does not claim to resume while its project is paused', () => {
  const sim = new Simulation().until('contract');
  sim.news({ kind: 'settings', settings: { ...sim.card.settings, paused: 'soon' } });
  expect(sim.reply(control('resume'))).toMatchObject({
    status: 'refused',
    text: expect.stringContaining('`jidoka resume`'),
  });
});

it('the commands for a key that starts with a dash can be typed', () => {
  expect(terminalCommands('-a b', { id: 'merge-1', kind: 'merge', text: '' }).slice(0, 2)).toEqual([
    "jidoka approve --ask merge-1 -- '-a b'",
    `jidoka feedback -- '-a b' "…"`,
  ]);
});

it('feedback that comes as the merge is under way is followed up, and the approval still counts', () => {
  const sim = new Simulation().until('merge');
  sim.reply({ kind: 'feedback', text: 'Heard in time.' });
  const { ticket, mergeApproval } = sim.until('enqueue').succeed().card;
  sim.reply(feedback);
  sim.news({ kind: 'landing', ticket: ticket.id, result: { kind: 'merged', commit: 'abc' } });
  expect(sim.card).toMatchObject({ followUps: [{ text: 'Shorter.' }], mergeApproval });
  expect(sim.until('done').steps.slice(-3)).toEqual(['followUp', 'finish', 'end']);
});

it("what a person's merge of the pull request leaves out is followed up", () => {
  const sim = new Simulation({ pullRequests: true }).until('merge');
  sim.reply(feedback);
  const reviews = [{ id: '7', author: 'ana', verdict: 'changes_requested', commit: '', text: 'Louder.' }] as const;
  sim.until('verify').news({ kind: 'pull', pull: { number: 1, state: 'merged', mergedCommit: 'abc', reviews } });
  expect(sim.card.followUps.map(({ text }) => text)).toEqual(['Shorter.', 'Louder.']);
});

it.each([
  ['cancel', 'abc', 'done'],
  ['restart', 'abc', 'done'],
  ['cancel', null, 'dropped'],
] as const)('a merge in doubt on a lost host is looked for on the next: %s, %s', (action, commit, ending) => {
  const sim = new Simulation().until('enqueue');
  const [doubt, { work, verdict, mergeApproval }] = [ticketFor(sim.card), sim.card];
  sim.succeed().reply(control(action));
  sim.succeed().news({ kind: 'landing', ticket: doubt.id, result: { kind: 'hostLost', doubt } });
  expect(sim.finish({ kind: 'place', host: null }).doing).toBe('no_host');
  expect(sim.news({ kind: 'wake' }).succeed().doing).toBe('trace');
  expect(sim.finish({ kind: 'trace', commit }).until(ending).card.merged?.commit ?? null).toBe(commit);
  expect(sim.card).toMatchObject({ work, verdict, mergeApproval });
});

it('a paused card still settles a merge in doubt, which takes it out of the queue of the code host', () => {
  const sim = new Simulation().until('enqueue');
  const doubt = ticketFor(sim.card);
  sim.succeed().reply(control('pause'));
  sim.succeed().news({ kind: 'landing', ticket: doubt.id, result: { kind: 'hostLost', doubt } });
  expect(sim.succeed().doing).toBe('trace');
  expect(sim.finish({ kind: 'trace', commit: null }).card.status).toMatch(/^Paused/);
});

it('feedback that a fix declines is put to the whole panel, though some have voted', () => {
  const panel = ['one', 'two'].map((name) => ({ name, shadow: false }));
  const sim = new Simulation({ panel }).until('review');
  sim.reply(feedback);
  sim.succeed().turn({ kind: 'claimed', claim: { status: 'no_change', reason: 'It is short.' }, objection: null });
  expect(sim.until('merge').steps.slice(-4)).toEqual(['review', 'fix', 'review', 'review']);
});

it('a turn that takes one host after another down uses up its attempts', () => {
  const sim = new Simulation().until('implement');
  const attempts = ['host', 'second', 'third', 'fourth'].map((host) => {
    sim.finish({ kind: 'fault', fault: { kind: 'passing', message: 'No heartbeat.' } });
    sim.until('implement').finish({ kind: 'fault', fault: { kind: 'hostLost', message: 'Gone.' } });
    return sim.finish({ kind: 'place', host }).card.attempts;
  });
  // The host that comes back reports the turn itself.
  expect(attempts).toEqual([0, 1, 2, 3]);
  expect(sim.card.ask).toMatchObject({ reason: 'failed', text: expect.stringContaining('stopped answering') });
});

it('a turn that its host keeps stalling in uses up its attempts, and one that a restart stops uses none', () => {
  const sim = new Simulation().until('implement');
  expect(sim.turn({ kind: 'interrupted' }).card.attempts).toBe(0);
  for (let round = 0; round < 3; round++) {
    sim.until('implement').finish({ kind: 'fault', fault: { kind: 'passing', message: 'No heartbeat.' } });
    sim.turn({ kind: 'interrupted' });
  }
  expect(sim.card.ask).toMatchObject({ reason: 'failed', text: expect.stringContaining('stopped answering') });
});

it.each([
  { kind: 'approve', body: undefined },
  { kind: 'answer', body: { id: 'x', by: { name: 'ana', via: 'cli' }, text: 7 } },
  { kind: 'control', body: { id: 'x', by: { name: 'ana', via: 'cli' }, action: 'merge' } },
  { news: 'soon' },
  { news: [{ kind: 'gossip' }] },
  { news: [{ kind: 'source' }] },
  { news: [{ kind: 'settings', settings: {} }] },
])('a malformed signal is recorded and ignored: %j', (message) => {
  const { card, now } = new Simulation().until('contract');
  const after = read(card, message as never, now);
  expect(after.story.at(-1)?.text).toContain('Ignored a malformed');
  expect({ ...after, story: [], outcomes: [] }).toEqual({ ...card, story: [], outcomes: [] });
});
