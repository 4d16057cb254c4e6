// What a card waits for, and that waiting takes nothing from others.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { receiptOf } from '../../api/records.ts';
import { byteLength, LIMITS } from '../../domain/limits.ts';
import { ids } from '../../workflows/messages.ts';
import { writeFiles } from '../support/repository.ts';
import { Story, story, until } from '../support/story.ts';

/** Each draft goes on only once its title has been let through. */
async function heldDrafts(options) {
  const gates = new Map<string, () => void>();
  const draft = (play) => new Promise((resolve) => gates.set(play.title, () => resolve(play.contract())));
  const s = await story({ ...options, script: { draft } });
  const shows = (key: string, status: RegExp) =>
    until(`${key} to show ${status}`, async () => {
      const card = await s.card(key);
      return status.test(card.status) && card;
    });
  const letThrough = async (title: string) => (await until(`the draft of ${title}`, () => gates.get(title)))();
  return { s, gates, shows, letThrough };
}

it('a card that waits for reserved budget says so, takes no slot, and goes on when that is free', async () => {
  const { s, gates, shows, letThrough } = await heldDrafts({ project: { budget: { turnUsd: 20, dayUsd: 30 } } });
  const first = await s.add('First');
  await until('the first turn', () => gates.has('First'));
  const [second, cancelled] = [await s.add('Second'), await s.add('Cancelled')];
  for (const key of [second, cancelled]) {
    expect(await shows(key, /^Waiting for budget/)).toMatchObject({ working: false, ask: null });
  }
  const run = s.client.gateway.client.workflow.getHandle(`${s.taskQueue}/card/shop/${second}`);
  expect((await run.describe()).raw.pendingActivities.map(({ activityType }) => activityType.name)).not.toContain(
    'turn',
  );

  await s.control(cancelled, 'cancel');
  await letThrough('First');
  await letThrough('Second');
  await Promise.all([s.merges(first), s.merges(second)]);
  expect([...gates.keys()]).toEqual(['First', 'Second']);
  expect((await s.client.gateway.project('shop')).purse.spentUsd).toBeLessThanOrEqual(2);
});

it('a backlog comes with its hosts, and the tracker hears once of each card that has to wait', async () => {
  const s = new Story({
    script: { draft: (play) => play.hang() },
    project: { budget: { turnUsd: 5, dayUsd: 5 } },
  });
  const keys = Array.from({ length: 12 }, (_, n) => `card-${n}`);
  writeFiles(join(s.dir, 'cards'), Object.fromEntries(keys.map((key) => [`${key}.md`, `# ${key}\n\nPlease.\n`])));
  await s.up();
  const isWaiting = (key: string) => s.lines(`cards/${key}.md`).some((line) => line.includes('Waiting for budget'));
  await until('eleven waits', () => keys.filter(isWaiting).length === 11);

  for (const key of keys.filter(isWaiting)) {
    const workflow = s.client.gateway.client.workflow.getHandle(ids.card(s.taskQueue, { project: 'shop', key }));
    const { events } = await workflow.fetchHistory();
    const calls = events?.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType?.name ?? []);
    expect(calls, key).toEqual(['reserve', 'report']);
    expect((await s.details(key)).story[0].text).toMatch(/^Placed on /);
  }
});

it('a large backlog writes fifty statuses at once, and a later card writes its own once a person acts on it', async () => {
  const s = new Story({ project: { budget: { turnUsd: 5, dayUsd: 5 } }, script: { draft: (play) => play.hang() } });
  const keys = Array.from({ length: 80 }, (_, n) => `card-${n + 10}`);
  writeFiles(join(s.dir, 'cards'), Object.fromEntries(keys.map((key) => [`${key}.md`, `# ${key}\n\nPlease.\n`])));
  await s.up();
  const isTold = (key: string) => s.lines(`cards/${key}.md`).some((line) => line.includes('jidoka:begin'));
  const isWaiting = ({ status }) => status.startsWith('Waiting for budget');
  await until('every wait in the list', async () => (await s.client.cards()).filter(isWaiting).length === 79);
  await until('the first of the spread statuses', () => keys.filter(isTold).length > 50);

  const last = keys[79];
  expect(isTold(last)).toBe(false);
  await s.control(last, 'pause');
  await until('its status', () => isTold(last));
});

it('a turn that the day had capped goes on after a raise, although its host answers from the journal', async () => {
  const implement = (play) => {
    const claim = play.write({ [play.ownFile]: `${play.nth}` });
    if (play.nth > 1) return claim;
    renameSync(s.repo.origin, `${s.repo.origin}.away`);
    return { kind: 'capped' };
  };
  const s = await story({ project: { budget: { turnUsd: 5, dayUsd: 3 } }, script: { implement } });
  const key = await s.add('Capped');
  const unpushed = await s.parks(key, 'failed');
  renameSync(`${s.repo.origin}.away`, s.repo.origin);
  const epoch = async () => (await s.client.gateway.state({ project: 'shop', key })).settings.epoch;
  const before = await epoch();
  await s.client.gateway.raiseBudget('shop', 'dayUsd', 100);
  await until('the raise', async () => (await epoch()) > before);
  await s.control(key, 'retry');
  await s.merges(key, unpushed);
  expect(s.roles(key)).toEqual(['draft', 'readiness', 'implement', 'implement', 'review']);
});

it('a card is woken for its budget although the project continues as new at that moment', async () => {
  const s = await story({ project: { budget: { turnUsd: 20, dayUsd: 30 } } });
  const trial = { card: null, turn: 'trial', account: '', capUsd: 20, funds: [], manualRetry: false, rank: 0 };
  await s.client.gateway.admit('shop', trial);
  const key = await s.add('Waits');
  await until('its wait', async () => /^Waiting for budget/.test((await s.card(key)).status));

  await s.up(['host']);
  const project = s.client.gateway.client.workflow.getHandle(`${s.taskQueue}/project/shop`);
  for (let batch = 0; batch < 100; batch++) await Promise.all(Array.from({ length: 20 }, () => project.signal('poll')));
  await project.signal('settle', { key: '', turn: 'trial', usd: 0, funds: [] });
  await s.up();
  await s.merges(key);
});

it('a card that waits for an agent slot says so, and a pause keeps its turn from starting', async () => {
  const { s, gates, shows, letThrough } = await heldDrafts({ config: { host: { agents: 1 } } });
  const first = await s.add('First');
  await until('the first turn', () => gates.has('First'));
  const second = await s.add('Second');
  expect(await shows(second, /^Waiting for an agent slot/)).toMatchObject({ working: false });
  await s.control(second, 'pause');
  await shows(second, /^Paused/);
  await letThrough('First');
  await s.merges(first);
  expect(gates.has('Second')).toBe(false);

  await s.control(second, 'resume');
  await letThrough('Second');
  await s.merges(second);
});

it('a card that waits for a gate slot says so, and then that it runs the gate', async () => {
  const gate = 'while ! test -e "$HOME/open-$(ls src | grep -c Second)"; do sleep 0.1; done';
  const implement = (play) => play.write({ [`src/${play.title}`]: 'made' });
  const s = await story({
    gate,
    config: { host: { gates: 1 } },
    project: { autonomy: 'approve-merge' },
    script: { implement },
  });
  const shows = (key: string, status: string) => until(status, async () => (await s.card(key)).status === status);
  await shows(await s.add('First'), 'Running the gate.');
  const second = await s.add('Second');
  await shows(second, 'Waiting for a gate slot.');
  writeFileSync(join(s.dir, 'open-0'), '');
  await shows(second, 'Running the gate.');
  writeFileSync(join(s.dir, 'open-1'), '');
  await s.asks(second, 'merge');
});

it('large reviews move out of the state, and stay in the record and the receipt', async () => {
  const findings = Array.from({ length: 50 }, (_, n) => ({ severity: 'nit', file: `f${n}`, text: 'x'.repeat(2000) }));
  const fix = (play) => play.write({ [play.ownFile]: `round ${play.nth}` });
  const s = await story({ project: { autonomy: 'approve-merge' }, script: { review: () => ({ findings }), fix } });
  const key = await s.add('Reviewed');
  let ask = await s.asks(key, 'merge');
  for (let round = 0; round < 3; round++) {
    await s.feedback(key, 'More.');
    ask = await s.asks(key, 'merge', ask);
  }
  const { history } = await s.client.gateway.state({ project: 'shop', key });
  expect(byteLength(JSON.stringify(history))).toBeLessThan(LIMITS.history);
  await s.approve(key);
  const card = await s.merges(key, ask);

  const { votes, turns, story: told } = await s.details(key);
  expect([votes.length, turns.length, told[0].text]).toEqual([4, 10, expect.stringContaining('Placed on')]);
  expect(JSON.stringify(await receiptOf(s.client, card))).toContain('$2.50');
});
