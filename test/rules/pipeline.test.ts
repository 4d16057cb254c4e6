import { describe, expect, it } from 'vitest';
import { QUEUED } from '../../domain/budget/ledger.ts';
import { settingsFor } from '../../domain/policy.ts';
import { DRAFT, MAJOR, POLICY, RED, Simulation, SOURCE } from './simulation.ts';

const asked = (sim: Simulation) => sim.card.history.asked.map(({ kind }) => kind);
const count = (sim: Simulation, step: string) => sim.steps.filter((name) => name === step).length;
const retry = { kind: 'control', action: 'retry' } as const;
const noChange = { kind: 'claimed', claim: { status: 'no_change', reason: 'It is right.' }, objection: null } as const;

it('a plain card takes four turns and one gate', () => {
  expect(new Simulation().until('done').steps.join(' ')).toBe(
    'findHost draft readiness implement verify review enqueue finish end',
  );
});

it('a project can turn readiness off', () => {
  expect(new Simulation({ readiness: false }).until('verify').steps.join(' ')).toBe('findHost draft implement verify');
});

describe('approvals', () => {
  it.each([
    ['supervised', ['contract', 'merge']],
    ['approve-contract', ['contract']],
    ['approve-merge', ['merge']],
    ['lights-out', []],
  ] as const)('%s asks for %j', (autonomy, asks) => {
    expect(asked(new Simulation({ autonomy }).until('done'))).toEqual(asks);
  });

  it('a protected path forces both', () => {
    const sim = new Simulation({ autonomy: 'lights-out' }).until('draft');
    expect(asked(sim.turn({ kind: 'drafted', draft: DRAFT, grants: ['jidoka.yaml'] }).until('done'))).toEqual([
      'contract',
      'merge',
    ]);
  });

  it("a stranger's text forces the contract's", () => {
    expect(asked(new Simulation({ autonomy: 'lights-out' }, { trusted: false }).until('done'))).toEqual(['contract']);
  });

  it('a clean merge of the base keeps the verdict and the approval, and is gated', () => {
    const sim = new Simulation().until('enqueue').succeed();
    sim.event({
      kind: 'landing',
      ticket: sim.card.merge.ticket?.id ?? '',
      result: { kind: 'sentBack', text: 'Behind.', blamed: false },
    });
    expect(sim.gate(null, sim.commit(true)).doing).toBe('enqueue');
  });

  it('any other commit is reviewed and approved again', () => {
    const sim = new Simulation().until('enqueue').succeed();
    sim.event({
      kind: 'landing',
      ticket: sim.card.merge.ticket?.id ?? '',
      result: { kind: 'sentBack', text: 'Pushed.', blamed: false },
    });
    expect(sim.gate(null, sim.commit()).doing).toBe('review');
    expect(sim.succeed().doing).toBe('merge');
  });
});

describe('rounds', () => {
  it('a red gate gets three repairs, and retry runs the gate before it pays for more', () => {
    const sim = new Simulation().until('verify');
    while (sim.gate(RED).doing === 'repair') sim.succeed();
    expect([sim.doing, count(sim, 'repair')]).toEqual(['gate_red', 3]);
    sim.reply(retry);
    expect([sim.doing, sim.card.gate.again]).toEqual(['verify', true]);
    expect(sim.gate(RED).doing).toBe('repair');
  });

  it('a repair is noted for `learn` with its failure, and not with the tests that passed after it', () => {
    const tail = `not ok 1 - adds tax\n${'ok 2 - adds up\n'.repeat(200)}`;
    const { troubles } = new Simulation().until('verify').gate({ ...RED, tail }).card.history;
    expect(troubles).toMatchObject([{ kind: 'repair', text: expect.stringContaining('not ok 1 - adds tax') }]);
  });

  it('no_change runs the gate or the review once more, and counts as a round', () => {
    const repaired = new Simulation().until('verify').gate(RED).turn(noChange);
    expect([repaired.doing, repaired.card.gate.repairs]).toEqual(['verify', 1]);
    const fixed = new Simulation()
      .until('review')
      .turn({ kind: 'reviewed', findings: [MAJOR] })
      .turn(noChange);
    expect([fixed.doing, fixed.card.review.fixes]).toEqual(['review', 1]);
  });

  it('blocking findings get two fixes, and then a person may waive them', () => {
    const sim = new Simulation().until('review');
    while (sim.turn({ kind: 'reviewed', findings: [MAJOR] }).doing === 'fix') sim.until('review');
    expect([sim.doing, count(sim, 'fix')]).toEqual(['review_failed', 2]);
    sim.reply({ kind: 'approve' });
    expect(sim.ask).toMatchObject({ kind: 'merge', text: expect.stringContaining('ana waived') });
  });

  it('minor findings block nothing', () => {
    const findings = [{ ...MAJOR, severity: 'minor' as const }];
    expect(new Simulation().until('review').turn({ kind: 'reviewed', findings }).doing).toBe('merge');
  });

  it.each([
    ['implement', 'claim', 'disagreement'],
    ['implement', 'scope', 'out_of_scope'],
    ['resolve', 'claim', 'conflict'],
  ] as const)('%s gets one corrective turn for its %s, then parks %s', (role, kind, reason) => {
    const sim = new Simulation().until(role === 'resolve' ? 'verify' : role);
    if (role === 'resolve') sim.finish({ kind: 'conflict', work: sim.commit(), paths: ['a'] });
    const objected = { ...noChange, objection: { kind, text: 'Not so.' } };
    expect(sim.turn(objected).doing).toBe(role);
    expect(sim.card.change.job?.correction).toBe('Not so.');
    expect(sim.turn(objected).doing).toBe(reason);
  });

  it('a repair that is not borne out parks with the failure that it was for', () => {
    const sim = new Simulation().until('verify').gate(RED);
    for (const _ of [1, 2]) sim.turn({ ...noChange, objection: { kind: 'claim', text: 'Not so.' } });
    expect(sim.ask?.text).toMatch(new RegExp(`Not so.*still red.*${RED.name}`, 's'));
  });

  it('hosted checks have repairs of their own, and park when they never report', () => {
    const sim = new Simulation({ pullRequests: true }).until('publish').succeed();
    expect(sim.wait(POLICY.timeouts.checks).doing).toBe('checks_missing');
    while (sim.event({ kind: 'checks', head: sim.card.change.work?.head ?? '', failure: RED }).doing === 'repair')
      sim.until('publish').succeed();
    expect([sim.doing, count(sim, 'repair')]).toEqual(['checks_red', 3]);
  });
});

describe('failures', () => {
  it('a failed turn backs off, keeps its cost, and parks after its attempts', () => {
    const sim = new Simulation().until('draft');
    const fail = () => sim.turn({ kind: 'failed', message: 'Boom.' });
    expect(fail().wait(900).doing).toBe('wait');
    expect(sim.card.display.status).toBe('Trying again soon: Boom.');
    expect(sim.wait(100).doing).toBe('draft');
    expect(fail().wait(1900).doing).toBe('wait');
    sim.wait(100);
    expect([fail().wait(1e9).doing, sim.card.spend.usd]).toEqual(['failed', 0.75]);
  });

  it('a permanent failure parks at once', () => {
    expect(
      new Simulation().until('draft').turn({ kind: 'failed', message: 'No program.', permanent: true }).doing,
    ).toBe('failed');
  });

  it("a killed turn's spend counts once, also when the journal then answers for it", () => {
    const sim = new Simulation().until('draft');
    sim.fault('passing', 'Gone.', { costUsd: 0.1 });
    expect(sim.card.spend.usd).toBe(0.1);
    expect(sim.succeed().card.spend.usd).toBe(0.25);
  });

  it('a wait for budget does not make a turn that took its host down free to run again', () => {
    const lostTurn = () =>
      new Simulation()
        .until('draft')
        .fault('passing', 'Gone.')
        .turn({ kind: 'held', hold: QUEUED })
        .event({ kind: 'wake' });
    expect(lostTurn().turn({ kind: 'interrupted' }).card.control.attempts).toBe(1);
    expect(lostTurn().fault('hostLost', 'Gone.').finish('another host').card.control.attempts).toBe(1);
  });

  it('a step that costs nothing goes on trying behind one ask, which keeps its id', () => {
    const sim = new Simulation().until('verify');
    const fault = () => sim.fault('passing', 'The vendor is down.');
    const ids = Array.from({ length: 6 }, () => {
      const { ask } = fault();
      sim.wait(600_000);
      return ask?.id;
    });
    expect(new Set(ids.slice(2)).size).toBe(1);
    expect(ids.slice(0, 3).map(Boolean)).toEqual([false, false, true]);
    expect(sim.until('done').card.gate.repairs).toBe(0);
  });

  it('a wake that comes during a step is not lost to the hold that the step brings', () => {
    const sim = new Simulation().event({ kind: 'wake' }).finish(null);
    expect(sim.doing).toBe('findHost');
    expect(sim.finish(null).doing).toBe('no_host');
  });
});

describe('money', () => {
  it('a card parks at its cap until a person raises it', () => {
    const sim = new Simulation({ budget: { ...POLICY.budget, cardUsd: 0.5 } }).until('budget');
    expect(sim.ask?.text).toContain('jidoka retry greet --budget');
    expect(sim.reply(retry)?.status).toBe('refused');
    expect(sim.reply({ ...retry, cardUsd: 2 })?.status).toBe('accepted');
    expect(sim.until('done').card.spend.usd).toBe(1);
  });

  it('a turn that reaches its cap keeps its work', () => {
    const sim = new Simulation().until('implement');
    const work = sim.commit();
    expect(sim.turn({ kind: 'capped', hold: null }, work).doing).toBe('budget');
    sim.reply(retry);
    expect([sim.doing, sim.card.change.work]).toEqual(['implement', work]);
  });

  it('an agent that ignores its cap is stopped afterwards, with its result kept', () => {
    const sim = new Simulation().until('draft').turn({ kind: 'drafted', draft: DRAFT, grants: [] }, null, 21);
    expect(sim.doing).toBe('budget');
    sim.reply(retry);
    expect(sim.doing).toBe('contract');
  });
});

describe('the tracker', () => {
  it('an edit redrafts, asks again and keeps the branch', () => {
    const sim = new Simulation().until('merge');
    const { work } = sim.card.change;
    expect(sim.event({ kind: 'source', source: { ...SOURCE, body: 'Say goodbye.' } }).succeed().doing).toBe('contract');
    expect(sim.until('implement').card).toMatchObject({ change: { work }, draft: { contract: { revision: 2 } } });
  });

  it("a file that is attached to an outsider's card needs the contract approval again", () => {
    const attach = (trusted: boolean) =>
      new Simulation({}, { trusted })
        .until('implement')
        .event({ kind: 'source', source: { ...SOURCE, trusted, uploads: ['https://tracker.test/notes.txt'] } });
    expect(attach(false).succeed().succeed().ask).toMatchObject({
      kind: 'contract',
      text: expect.stringContaining('notes.txt'),
    });
    expect(attach(true).succeed().doing).toBe('verify');
  });

  it("an outsider's edits pay for three drafts, and then for none until an approver replies", () => {
    const sim = new Simulation({}, { trusted: false }).until('contract');
    const edit = (body: string) => sim.event({ kind: 'source', source: { ...SOURCE, trusted: false, body } });
    for (const body of ['a', 'b', 'c']) expect(edit(body).succeed().doing).toBe('contract');
    const { ask } = edit('d').card.display;
    expect([edit('e').doing, sim.card.display.ask]).toEqual(['failed', ask]);
    sim.reply(retry);
    expect(sim.succeed().doing).toBe('contract');
    expect(edit('f').doing).toBe('draft');
  });

  it('an edit stops no draft', () => {
    const sim = new Simulation().until('draft');
    expect(sim.event({ kind: 'source', source: { ...SOURCE, body: 'Say goodbye.' } }).card.control.interrupts).toBe(0);
  });

  it('a new priority, or a file that is unreadable for a while, is no edit', () => {
    const sim = new Simulation().until('merge');
    sim.event({ kind: 'source', source: { ...SOURCE, title: '', body: '', problem: 'Bad front matter.' } });
    expect(sim.doing).toBe('failed');
    expect(sim.event({ kind: 'source', source: { ...SOURCE, priority: 1 } }).doing).toBe('merge');
  });

  it.each([
    ['open', 'wait'],
    ['done', 'readiness'],
    ['dropped', 'failed'],
    ['unknown', 'failed'],
  ] as const)('a blocker that is %s leads to %s', (state, doing) => {
    const sim = new Simulation({}, { blockedBy: [{ key: 'first', state }] }).until(doing);
    expect(sim.event({ kind: 'source', source: SOURCE }).until('done').steps).toContain('implement');
  });
});

describe('on a red base', () => {
  const settings = settingsFor(POLICY);
  const onRedBase = (policy = {}, more = {}) => {
    const sim = new Simulation(policy).until('verify');
    const redBase = { commit: 'bad', text: 'Red.', ...more };
    return sim.event({ kind: 'settings', settings: { ...sim.card.settings, redBase } });
  };
  const failAlike = (sim, more = {}) => sim.gate(RED, undefined, { onBaseToo: true, ...more });

  it('a card gets one repair that is told so, however often the base then turns green and red', () => {
    const sim = failAlike(onRedBase());
    expect([sim.doing, sim.card.change.job?.failsOnBase]).toEqual(['repair', true]);
    expect(failAlike(sim.succeed()).doing).toBe('base_red');
    const red = sim.card.settings;
    expect(sim.event({ kind: 'settings', settings }).doing).toBe('verify');
    expect(failAlike(sim.event({ kind: 'settings', settings: red })).doing).toBe('base_red');
  });

  it('a failure that the base does not have gets its usual repairs', () => {
    expect(onRedBase().gate(RED).succeed().gate(RED).doing).toBe('repair');
  });

  it('a retry gates again before it pays', () => {
    const sim = failAlike(onRedBase({ upkeep: ['watchdog'] }));
    expect(sim.doing).toBe('base_red');
    sim.reply({ kind: 'control', action: 'retry' });
    expect(sim.doing).toBe('verify');
    expect(failAlike(sim).doing).toBe('repair');
  });

  it.each([
    ['greet', 'base_red'],
    ['another', 'wait'],
  ])('a broken set-up that %s found buys no repair, and leads to %s', (key, doing) => {
    const sim = onRedBase({}, { inSetUp: true, foundBy: { key, host: 'host' } });
    expect(failAlike(sim, { inSetUp: true }).doing).toBe(doing);
  });
});

it('a human step waits for its person, once', () => {
  const draft = { ...DRAFT, humanSteps: ['Open the account.'] };
  const sim = new Simulation().until('draft').turn({ kind: 'drafted', draft, grants: [] }).until('human_step');
  sim.reply({ kind: 'approve' });
  expect(sim.doing).toBe('readiness');
});

it('settings that arrive after newer ones are ignored', () => {
  const sim = new Simulation().until('contract');
  sim.event({ kind: 'settings', settings: { ...settingsFor(POLICY), epoch: 2 } });
  sim.event({ kind: 'settings', settings: { ...settingsFor({ ...POLICY, autonomy: 'lights-out' }), epoch: 1 } });
  expect(sim.doing).toBe('contract');
});

it('a card that cannot leave the merge queue, since the queue cannot tell whether it has merged, says why', () => {
  const s = new Simulation({ autonomy: 'lights-out' }).until('wait');
  const ticket = s.card.merge.ticket?.id ?? '';
  const held = { kind: 'landing', ticket, result: { kind: 'held', reason: 'failed', text: 'No route.' } } as const;
  s.event(held).reply({ kind: 'control', action: 'cancel' });
  expect(s.finish().card.display).toMatchObject({ status: 'Leaving the merge queue.', ask: null });
  expect(s.event(held).ask).toMatchObject({ reason: 'failed', text: 'No route.' });

  s.reply({ kind: 'control', action: 'retry' });
  expect(s.doing).toBe('withdraw');
  s.until('dropped');
});
