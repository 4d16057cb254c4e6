import { expect, it } from 'vitest';
import { ticketFor } from '../../domain/card/merge.ts';
import { standsBy } from '../../domain/card/rules.ts';
import { terminalCommands } from '../../domain/text/commands.ts';
import type { ControlAction } from '../../domain/work-item/reply.ts';
import { read } from '../../domain/work-item/rules.ts';
import { mergeOf } from '../../domain/work-item/state.ts';
import { DRAFT, Simulation } from './simulation.ts';

const approve = { kind: 'approve' } as const;
const feedback = { kind: 'feedback', text: 'Shorter.' } as const;
const control = (action: ControlAction) => ({ kind: 'control', action }) as const;

it('a reply to an old ask is refused, even when the new contract reads the same', () => {
  const sim = new Simulation().until('contract');
  const first = sim.ask?.id;
  sim.reply(feedback);
  sim.succeed();
  expect(sim.reply(approve, first)).toMatchObject({
    status: 'refused',
    text: expect.stringContaining('no longer open'),
  });
  expect(sim.reply(approve, null)?.status).toBe('refused');
  expect(sim.doing).toBe('contract');
});

it('a card that drafts again after a restore refuses an approval of the draft that was lost', () => {
  const [lost, restored] = ['In red.', 'In green.'].map((outcome) => {
    const sim = new Simulation().until('draft');
    sim.turn({ kind: 'drafted', draft: { ...DRAFT, outcome }, grants: [] });
    return sim.until('contract');
  });
  expect(restored.reply(approve, lost.ask?.id)?.status).toBe('refused');
});

it('the same id counts once', () => {
  const sim = new Simulation().until('merge');
  for (let sent = 0; sent < 3; sent++) sim.reply(feedback, null, 'once');
  expect(sim.card.guidance).toHaveLength(1);
});

it.each([
  ['contract', { kind: 'answer', text: 'Yes.' }, 'wrong kind of reply'],
  ['contract', control('retry'), 'not parked'],
  ['contract', { kind: 'feedback', text: ' \n' }, 'no text'],
  ['contract', { kind: 'feedback', text: 'é'.repeat(17_000) }, 'the limit is 32 KB'],
  ['implement', approve, 'is not waiting for a reply'],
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
  const running = sim.running;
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
  expect([sim.doing, sim.card.input.setback]).toEqual(['draft', expect.stringContaining('No such API.')]);
});

it("a contract's questions are asked at every autonomy, and not again once answered", () => {
  const drafted = {
    kind: 'drafted',
    draft: { ...DRAFT, questions: ['Which colour?', 'How big?'] },
    grants: [],
  } as const;
  const sim = new Simulation({ autonomy: 'lights-out' }).until('draft').turn(structuredClone(drafted) as never);
  expect(sim.ask).toMatchObject({ kind: 'question', text: '- Which colour?\n- How big?' });
  sim.reply({ kind: 'answer', text: 'Blue, and small.' });
  expect(sim.turn(structuredClone(drafted) as never).doing).toBe('readiness');
});

it('a pause keeps the ask and starts no step', () => {
  const sim = new Simulation().until('contract');
  const { ask } = sim;
  sim.reply(control('pause'));
  expect(sim.ask).toEqual(ask);
  sim.reply(approve);
  expect(sim.doing).toBe('wait');
  sim.reply(control('resume'));
  expect(sim.doing).toBe('readiness');
});

it('a restart keeps the approved contract, and drops the work of the turn that it interrupts but not its cost', () => {
  const sim = new Simulation().until('implement');
  sim.reply(control('restart'));
  expect(sim.succeed().card).toMatchObject({ change: { work: null }, spend: { usd: 0.75 } });
  expect(sim.doing).toBe('readiness');
});

it('a card that is cancelled in the queue waits for its word, and follows a merge that was under way', () => {
  const sim = new Simulation().until('enqueue').succeed();
  const ticket = sim.card.merge.ticket?.id ?? '';
  expect(standsBy(sim.card, ticket, sim.now)).toBe(true);
  sim.reply(control('cancel'));
  expect(standsBy(sim.card, ticket, sim.now)).toBe(false);
  expect(sim.succeed().doing).toBe('wait');
  expect(
    sim.event({ kind: 'landing', ticket, result: { kind: 'merged', commit: 'abc' } }).until('done').card.outcome.kind,
  ).toBe('merged');
});

it('a card does not claim to resume while its project is paused', () => {
  const sim = new Simulation().until('contract');
  sim.event({ kind: 'settings', settings: { ...sim.card.settings, paused: 'soon' } });
  expect(sim.reply(control('resume'))).toMatchObject({
    status: 'refused',
    text: expect.stringContaining('`jidoka resume --project shop`'),
  });
});

it('the commands for a key that starts with a dash can be typed', () => {
  expect(terminalCommands('-a b', { id: 'merge-1', kind: 'merge', text: '' }).slice(0, 2)).toEqual([
    "jidoka approve --ask merge-1 -- '-a b'",
    `jidoka feedback -- '-a b' "…"`,
  ]);
});

it("a card that has spent its cap is offered a higher one, which would not help against the day's", () => {
  const ask = { id: 'park-1', kind: 'park', reason: 'budget', text: '' };
  expect(terminalCommands('a', ask)[0]).toBe('jidoka retry a --budget USD');
  expect(terminalCommands('a', { ...ask, daily: 'dayUsd' })[0]).toBe('jidoka retry a');
});

it('feedback that comes as the merge is under way is followed up, and the approval still counts', () => {
  const sim = new Simulation().until('merge');
  sim.reply({ kind: 'feedback', text: 'Heard in time.' });
  const { ticket, approval } = sim.until('enqueue').succeed().card.merge;
  sim.reply(feedback);
  sim.event({ kind: 'landing', ticket: ticket.id, result: { kind: 'merged', commit: 'abc' } });
  expect(sim.card).toMatchObject({ closing: { followUps: [{ text: 'Shorter.' }] }, merge: { approval } });
  expect(sim.until('done').steps.slice(-3)).toEqual(['followUp', 'finish', 'end']);
});

it("what a person's merge of the pull request leaves out is followed up", () => {
  const sim = new Simulation({ pullRequests: true }).until('merge');
  sim.reply(feedback);
  const reviews = [{ id: '7', author: 'ana', verdict: 'changes_requested', commit: '', text: 'Louder.' }] as const;
  sim.until('verify').event({ kind: 'pull', pull: { number: 1, state: 'merged', mergedCommit: 'abc', reviews } });
  expect(sim.card.closing.followUps.map(({ text }) => text)).toEqual(['Shorter.', 'Louder.']);
});

it.each([
  ['cancel', 'abc', 'done'],
  ['restart', 'abc', 'done'],
  ['cancel', null, 'dropped'],
] as const)('a merge in doubt on a lost host is looked for on the next: %s, %s', (action, commit, ending) => {
  const sim = new Simulation().until('enqueue');
  const [unconfirmed, { change, review, merge }] = [ticketFor(sim.card), sim.card];
  sim.succeed().reply(control(action));
  sim.succeed().event({ kind: 'landing', ticket: unconfirmed.id, result: { kind: 'hostLost', unconfirmed } });
  expect(sim.finish(null).doing).toBe('no_host');
  expect(sim.event({ kind: 'wake' }).succeed().doing).toBe('confirmMerge');
  sim.finish(commit ? { kind: 'merged', commit } : { kind: 'withdrawn' });
  expect(mergeOf(sim.until(ending).card)?.commit ?? null).toBe(commit);
  expect(sim.card).toMatchObject({
    change: { work: change.work },
    review: { verdict: review.verdict },
    merge: { approval: merge.approval },
  });
});

it('a paused card still settles a merge in doubt, which takes it out of the queue of the code host', () => {
  const sim = new Simulation().until('enqueue');
  const unconfirmed = ticketFor(sim.card);
  sim.succeed().reply(control('pause'));
  sim.succeed().event({ kind: 'landing', ticket: unconfirmed.id, result: { kind: 'hostLost', unconfirmed } });
  expect(sim.succeed().doing).toBe('confirmMerge');
  expect(sim.finish({ kind: 'withdrawn' }).card.display.status).toMatch(/^Paused/);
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
    sim.fault('passing', 'No heartbeat.');
    sim.until('implement').fault('hostLost', 'Gone.');
    return sim.finish(host).card.control.attempts;
  });
  // The host that comes back reports the turn itself.
  expect(attempts).toEqual([0, 1, 2, 3]);
  expect(sim.ask).toMatchObject({ reason: 'failed', text: expect.stringContaining('stopped answering') });
});

it('a turn that its host keeps stalling in uses up its attempts, and one that a restart stops uses none', () => {
  const sim = new Simulation().until('implement');
  expect(sim.turn({ kind: 'interrupted' }).card.control.attempts).toBe(0);
  for (let round = 0; round < 3; round++) {
    sim.until('implement').fault('passing', 'No heartbeat.');
    sim.turn({ kind: 'interrupted' });
  }
  expect(sim.ask).toMatchObject({ reason: 'failed', text: expect.stringContaining('stopped answering') });
});

it.each([
  { kind: 'approve', body: undefined },
  { kind: 'answer', body: { id: 'x', by: { name: 'ana', via: 'cli' }, text: 7 } },
  { kind: 'control', body: { id: 'x', by: { name: 'ana', via: 'cli' }, action: 'merge' } },
  { events: 'soon' },
  { events: [{ kind: 'gossip' }] },
  { events: [{ kind: 'source' }] },
  { events: [{ kind: 'settings', settings: {} }] },
])('a malformed signal is recorded and ignored: %j', (message) => {
  const { rules, card, now } = new Simulation().until('contract');
  const after = read(rules, card, message as never, now);
  expect(after.history.story.at(-1)?.text).toContain('Ignored a malformed');
  expect({ ...after, history: null, replies: [] }).toEqual({ ...card, history: null, replies: [] });
});
