import { describe, expect, it } from 'vitest';
import { render } from '../../activities/turn/prompt.ts';
import { writing } from '../../domain/card/change.ts';
import { memoOf } from '../../domain/overview/views.ts';
import { circleThrough } from '../../domain/overview/waits.ts';
import { outputSchema } from '../../domain/schemas/outputs.ts';
import { RED, Simulation } from './simulation.ts';

const claimed = (claim) => ({ kind: 'claimed', claim, objection: null }) as const;
const ADVICE = claimed({ status: 'needs_advice', question: 'Which lock?' });
const needs = (key = 'library') => claimed({ status: 'needs_card', key, reason: 'It adds the lock.' });
const sent = (sim: Simulation) => writing(sim.doing as never).input(sim.card);
const writer = (policy = {}) => new Simulation({ autonomy: 'lights-out', ...policy }).until('implement');

describe('a consult', () => {
  it('is offered only where an agent is named for it, and otherwise goes to a person', () => {
    const sim = writer();
    expect(sent(sim).offered).toEqual(['needs_card']);
    expect(JSON.stringify(outputSchema('implement', sent(sim).offered))).not.toContain('needs_advice');
    expect(sim.turn(ADVICE).ask).toMatchObject({ kind: 'question', text: 'Which lock?' });
  });

  it("is paid from the card's budget, reaches the writer, and ends at the third", () => {
    const sim = writer({ consults: true });
    const before = sim.card.spend.usd;
    for (const advice of ['One.', 'Two.', 'Three.']) {
      expect(sent(sim).offered).toContain('needs_advice');
      expect(sim.turn(ADVICE, null, 0).doing).toBe('consult');
      expect(sim.turn({ kind: 'advised', advice }, null, 2).doing).toBe('implement');
      expect(sent(sim).job?.consults?.at(-1)).toEqual({ question: 'Which lock?', advice });
    }
    expect(sim.card.spend.usd - before).toBe(6);
    expect(sent(sim).offered).not.toContain('needs_advice');
    expect(sim.turn(ADVICE).doing).toBe('question');
  });

  it('does not begin once the card has spent its budget', () => {
    const sim = writer({ consults: true, budget: { turnUsd: 20, cardUsd: 5, planUsd: 5, dayUsd: 50, upkeepUsd: 5 } });
    expect(sim.turn(ADVICE, null, 5).doing).toBe('budget');
  });

  it('passes what only a person can decide on, with no further turn', () => {
    const sim = writer({ consults: true }).turn(ADVICE);
    sim.turn({ kind: 'advised', advice: 'Either A or B.', needsPerson: true });
    expect(sim.ask?.text).toMatch(/Which lock\?.*Either A or B\./s);
    sim.reply({ kind: 'answer', text: 'A.' });
    expect(sim.doing).toBe('implement');
  });

  it.each([
    { kind: 'failed', message: 'It crashed.' },
    { kind: 'overloaded', message: '529' },
    { kind: 'capped', hold: null },
    { kind: 'accountStopped', stop: { reason: 'credential', text: 'No key.' } },
    { kind: 'held', hold: { reason: 'usage_limit', text: 'Used up.', until: 9e12, account: true } },
  ] as const)('that is $kind is not tried again, and the writer goes on', (outcome) => {
    const sim = writer({ consults: true }).turn(ADVICE).turn(outcome);
    expect([sim.doing, sent(sim).job?.consults?.[0].advice]).toEqual(['implement', '']);
  });

  it("waits for the day's budget as any turn does", () => {
    const hold = { reason: 'budget', text: 'The day is spent.', until: 2e6 } as const;
    const sim = writer({ consults: true }).turn(ADVICE).turn({ kind: 'held', hold });
    expect([sim.doing, sim.wait(2e6).doing]).toEqual(['budget', 'consult']);
  });

  it('is shown to the writer as an opinion', () => {
    const prompt = render('implement', {
      advice: [
        { asked: 'Q1', given: 'A1' },
        { asked: 'Q2', given: '' },
      ],
    });
    expect(prompt).toMatch(/Q1.*opinion.*A1.*Q2.*No answer could be had/s);
  });
});

describe('a wait for another card', () => {
  const ended = (sim: Simulation, kind, key = 'library') => sim.event({ kind: 'waitEnded', key, ending: { kind } });

  it('costs nothing and asks nobody, and the work has the base before the writer goes on', () => {
    const sim = writer();
    sim.turn(needs(), sim.commit());
    expect([sim.doing, sim.ask, sim.card.display.stage]).toEqual(['wait', null, 'todo']);
    expect(sim.card.display.status).toBe('Waiting for `library` to merge. The agent says: It adds the lock.');
    expect(ended(sim, 'merged', 'another').wait(9e9).doing).toBe('wait');
    expect(ended(sim, 'merged').doing).toBe('catchUp');
    const work = sim.commit(true);
    expect(sim.finish({ kind: 'current', work, seen: {} }).doing).toBe('implement');
    expect(sent(sim)).toMatchObject({ work, waited: '`library` has merged.' });
    expect(sim.until('done').card.change.needs).toBeNull();
  });

  it('has a conflict with that card resolved first', () => {
    const sim = writer();
    ended(sim.turn(needs(), sim.commit()), 'merged');
    expect(sim.finish({ kind: 'conflict', work: sim.commit(), paths: ['a'] }).doing).toBe('resolve');
    expect(sent(sim).offered).toEqual([]);
    expect([sim.succeed().doing, sent(sim).waited]).toEqual(['implement', '`library` has merged.']);
  });

  it('runs the gate again before a repair is paid for', () => {
    const sim = writer().succeed().gate(RED);
    ended(sim.turn(needs()), 'merged');
    expect(sim.finish({ kind: 'current', work: sim.commit(true), seen: {} }).doing).toBe('verify');
  });

  it('that leads nowhere goes back to the writer, and parks the fourth time', () => {
    const sim = writer();
    for (const kind of ['unknown', 'dropped', 'finished'])
      expect(ended(sim.turn(needs()), kind).doing).toBe('implement');
    expect(sent(sim).offered).toEqual([]);
    expect(sim.turn(needs()).doing).toBe('plan_wrong');
  });

  it('ends with feedback, and takes an issue number as people write it', () => {
    const sim = writer().turn(needs('#12'));
    expect(memoOf(sim.card, false).watch.needs?.key).toBe('12');
    sim.reply({ kind: 'feedback', text: 'Go on without it.' });
    expect([sim.doing, memoOf(sim.card, false).watch.needs]).toEqual(['implement', undefined]);
  });

  const memo = (name: string, watch, plan = null) => {
    const [project, key] = name.split('/');
    return { view: { project, key, plan }, watch } as never;
  };
  const circle = (of, cards) => circleThrough({ ...of.view, needs: of.watch.needs }, [of, ...cards], ['shop', 'api']);

  it('is refused where it closes a circle, through waits, blockers and other projects', () => {
    const first = memo('shop/a', { needs: { key: 'api/b', since: 1 } });
    const blocked = memo('api/b', { blockers: ['shop/c'] });
    const last = memo('shop/c', { needs: { key: 'shop/a', since: 2 } });
    expect(circle(last, [first, blocked])).toEqual(['c', 'a', 'api/b', 'c']);
    expect(circle(first, [last, blocked])).toBeNull();
  });

  it('is refused for the card itself, and for its own plan', () => {
    expect(circle(memo('shop/a', { needs: { key: 'a', since: 1 } }), [])).toEqual(['a', 'a']);
    expect(circle(memo('shop/a', { needs: { key: 'brief', since: 1 } }, 'brief'), [])).toEqual(['a', 'brief', 'a']);
    const placed = memo('shop/a', { needs: { key: 'api/brief', since: 1 } }, 'brief');
    Object.assign(placed.view, { planProject: 'api' });
    expect(circle(placed, [])).toEqual(['a', 'api/brief', 'a']);
  });
});
