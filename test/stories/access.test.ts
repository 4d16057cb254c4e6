import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { credentialsOf } from '../../api/access/local.ts';
import { Tokens } from '../../api/access/tokens.ts';
import { receiptOf } from '../../api/records.ts';
import { storeReport } from '../../domain/report/library.ts';
import { reportId } from '../../domain/report/report.ts';
import { githubStory } from '../github/story.ts';
import { agentOn } from '../mcp/agent.ts';
import { terminalOf } from '../overview/terminal.ts';
import { botsOf } from '../slack/bots.ts';
import { FakeSlack } from '../slack/fake.ts';
import { ANA, EVE } from '../slack/fake-workspace.ts';
import { type Api, serve } from '../support/api.ts';
import { scratch } from '../support/repository.ts';
import { Story, story, until } from '../support/story.ts';

const ME = userInfo().username;

async function tokenFor({ wiring }: Story, name: string) {
  const root = { name: 'root', identifiedBy: 'os', account: 'os:root' } as const;
  return (await new Tokens(await credentialsOf(wiring), wiring.projects, root).create({ name })).token;
}

const withToken =
  (api: Api, token: string) =>
  (path: string, json?: unknown, headers = {}) =>
    api.call(path, json, { authorization: `Bearer ${token}`, ...headers });

it('one rule covers the commands, the API and MCP, and the receipt says who approved and how', async () => {
  const s = await story({
    config: { people: { ana: [], ben: [`os:${ME}`], cy: [] }, mcp: { approve: true } },
    project: { autonomy: 'supervised', access: { reply: ['cy'], approve: ['ana', 'ben'], selfApproval: false } },
  });
  const api = await serve(s);
  const terminal = terminalOf(s);
  function jidoka(env: Record<string, string>, ...words: string[]) {
    const { command, args, cwd, env: usual } = terminal.spawning(...words);
    // With an address, it runs where there is neither a configuration nor a state folder.
    const dir = env.JIDOKA_URL ? scratch() : cwd;
    return execa(command, args, { cwd: dir, env: { ...usual, HOME: dir, ...env }, extendEnv: false, reject: false });
  }
  const ana = (await jidoka({}, 'tokens', 'create', 'ana')).stdout;
  const cy = await tokenFor(s, 'cy');
  const afar = (JIDOKA_TOKEN: string, ...words: string[]) => jidoka({ JIDOKA_URL: api.url, JIDOKA_TOKEN }, ...words);
  const mcpOf = (token: string) =>
    agentOn(
      new StreamableHTTPClientTransport(new URL(`${api.url}/mcp`), {
        requestInit: { headers: { authorization: `Bearer ${token}` } },
      }),
    );

  const { key } = JSON.parse((await afar(ana, 'add', 'Add a greeting', '--json')).stdout);
  const contract = await s.asks(key, 'contract');
  const approval = { kind: 'approve', askId: contract.id };
  const replies = `/api/cards/${key}/replies`;
  expect(await jidoka({ JIDOKA_TOKEN: cy, JIDOKA_USER: 'ben' }, 'approve', key)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('cy may not approve in shop'),
  });
  expect((await withToken(api, cy)(replies, { ...approval, by: 'ben' })).status).toBe(403);
  expect((await api.call(replies, { ...approval, by: 'ben' })).status).toBe(403);
  expect(await (await mcpOf(cy)).refusal('approve', { key, askId: contract.id })).toContain('cy may not approve');
  expect(await afar(ana, 'approve', key)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Someone else'),
  });
  expect(await (await mcpOf(ana)).refusal('approve', { key, askId: contract.id })).toContain('Someone else');
  expect((await s.card(key)).ask?.id).toBe(contract.id);

  expect((await jidoka({ JIDOKA_USER: 'the-cto', USER: 'ana' }, 'approve', key)).exitCode).toBe(0);
  const merge = await s.asks(key, 'merge', contract);
  expect((await afar(await tokenFor(s, 'ben'), 'approve', key)).exitCode).toBe(0);
  await s.merges(key, merge);
  expect((await receiptOf(s.client, { key })).statement.predicate.approvals).toMatchObject({
    contract: { given: { by: ME, identifiedBy: 'os', claims: 'the-cto' } },
    merge: { given: { by: 'ben', via: 'cli', identifiedBy: 'token', issuedBy: 'root' } },
  });
  const { stdout: log } = await afar(cy, 'logs', key);
  expect(log).toContain(`Contract approved by the-cto (cli, claimed by ${ME}).`);
  expect(log).toContain('gates.log');

  // Whoever asks for a follow-up has asked for that card.
  const { body: filed } = await withToken(api, ana)(replies, { kind: 'feedback', text: 'And a farewell.' });
  const followUp = await until('the follow-up', async () => (await s.client.cards()).find((card) => card.key !== key));
  const { id: askId } = await s.asks(followUp.key, 'contract');
  const own = await withToken(api, ana)(`/api/cards/${followUp.key}/replies`, { kind: 'approve', askId });
  expect([filed.status, own.body.text]).toEqual(['accepted', expect.stringContaining('Someone else')]);

  await withToken(api, ana)(`/api/tokens/${ana.slice(4, 20)}/revoke`, {});
  expect(await afar(ana, 'status')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('does not accept') });
});

it('nothing of a project reaches those who may not read it, on any route of any server', async () => {
  const s = new Story({
    project: {
      autonomy: 'approve-merge',
      access: { approve: ['ana'], operate: ['ops'] },
      routines: {
        tidy: { cron: '0 6 1 jan *', title: 'Tidy up' },
        echo: { on: { event: 'merged', enabled: false }, title: 'After {{event.title}}' },
      },
    },
    script: { review: () => ({ findings: [{ severity: 'minor', file: 'src/a.txt', text: 'A hidden finding.' }] }) },
    env: { KEY: randomBytes(32).toString('base64') },
  });
  mkdirSync(join(s.dir, 'blog'));
  const access = { read: ['bo', 'api-token'], approve: ['ana'], operate: ['ops', 'bo@shop.example'] };
  const blog = {
    repo: s.repo.origin,
    tracker: { kind: 'files', dir: 'blog' },
    agent: s.agent,
    sandbox: 'off',
    gate: ['true'],
    access,
  } as const;
  s.options.config = {
    api: { port: 0, userHeader: 'X-User' },
    temporal: { encryptionKeyEnv: 'KEY' },
    projects: { blog: blog as never },
  };
  const first = await serve(await s.up());
  const config = { ...s.wiring.config, stateDir: join(s.dir, 'other'), env: { ...s.wiring.config.env } };
  config.env.JIDOKA_API_TOKEN = first.token;
  const api = await serve({ wiring: { ...s.wiring, config }, client: s.client });
  const tokens = await Promise.all(['ana', 'bo', 'ops'].map((name) => tokenFor(s, name)));
  const [ana, bo, ops] = tokens.map((token) => withToken(api, token));

  const { key } = (await ana('/api/cards', { title: 'Hidden plans', project: 'shop' })).body;
  const merge = await s.asks(key, 'merge');
  await ana(`/api/cards/${key}/replies`, { kind: 'approve', askId: merge.id });
  await s.merges(key, merge);
  await until('the card in the feed', async () => (await ana('/api/changes')).body.cards[0]?.stage === 'done');
  const [finding] = await until('its finding', async () => {
    const { body } = await ana('/api/findings');
    return body.length > 0 ? body : null;
  });

  const written = {
    id: reportId((await s.card(key)).life),
    project: 'shop',
    key,
    title: 'Hidden',
    question: '',
    report: 'Hidden.',
  };
  await storeReport(s.wiring.artifacts, { ...written, commit: '', citations: [], revision: 1, at: 1 } as never);
  await ana('/api/facts', { text: 'A hidden fact.', project: 'shop' });

  // Every route is tried, so that a new one cannot forget the rule. ana goes first, and fills the shared reads.
  const { paths } = (await ana('/api/openapi.json')).body;
  const reads = Object.keys(paths).filter((path) => paths[path].get && path !== '/api/events');
  const ref = (await s.details(key)).gate?.log;
  const file = { name: 'a.txt', base64: btoa('A hidden file.'), project: 'shop' };
  const { id } = (await ana('/api/attachments', file)).body;
  const shownTo = { ana: [] as string[], bo: [] as string[] };
  for (const path of reads) {
    for (const query of ['seen=1&by=card', `seen=1&by=card&project=shop&ref=${ref}`]) {
      for (const [name, call] of [
        ['ana', ana],
        ['bo', bo],
      ] as const) {
        const { status, body } = await call(
          `${path.replace('{key}', key).replace('{id}', id).replace('{name}', 'echo')}?${query}`,
        );
        if (status === 200 && /hidden|shop|implement 1|gates\.log/i.test(JSON.stringify(body)))
          shownTo[name].push(path);
      }
    }
  }
  expect(shownTo.bo).toEqual([]);
  expect(reads.filter((path) => !shownTo.ana.includes(path))).toEqual(['/api/asks', '/api/plans/{key}', '/api/tokens']);

  const writes: [string, object][] = [
    ['/api/cards', { title: 'Mine', project: 'blog' }],
    ['/api/plans', { brief: 'Mine', project: 'blog' }],
    ['/api/pause', { pause: 'soon', project: 'blog' }],
    [`/api/cards/${key}/replies?project=shop`, { kind: 'feedback', text: 'Mine.' }],
    ['/api/routines/tidy?project=shop', { action: 'pause' }],
    ['/api/attachments', file],
    [`/api/swaps/${key}/undo?project=shop`, {}],
    ['/api/facts', { text: 'Mine.', project: 'shop' }],
    [`/api/cards/${key}/take?project=shop`, {}],
  ];
  for (const [path, json] of writes) expect((await bo(path, json)).status, path).toBe(403);
  const ruling = [`/api/findings/${finding.id}/ruling`, { kind: 'done', reason: 'Fixed.' }] as const;
  expect([(await bo(...ruling)).status, (await ops(...ruling)).status, (await ana(...ruling)).status]).toEqual([
    404, 403, 200,
  ]);
  expect([(await ana(...writes[4])).status, (await ops(...writes[4])).status]).toEqual([403, 200]);

  // The proxy's header counts beside the API token, and never beside a person's.
  const header = { 'x-user': 'Bo@shop.example' };
  expect((await bo('/api/whoami', undefined, { 'x-user': 'ana' })).body.name).toBe('bo');
  expect((await api.call('/api/whoami', undefined, header)).body).toMatchObject({
    identifiedBy: 'proxy',
    projects: [{ project: 'blog', rights: ['read', 'reply', 'operate'] }],
  });

  const payloads = { payloads: [] };
  const codec = [
    api.call('/codec/decode', payloads, header),
    ana('/codec/decode', payloads),
    ops('/codec/decode', payloads),
    ops('/codec/encode', payloads),
  ];
  expect((await Promise.all(codec)).map(({ status }) => status)).toEqual([403, 403, 200, 403]);

  // A stream shows no more than a list does, and ends with its token, wherever that is revoked.
  const stream = await fetch(`${api.url}/api/events`, { headers: { authorization: `Bearer ${tokens[1]}` } });
  await withToken(first, tokens[2])(`/api/tokens/${tokens[1].slice(4, 20)}/revoke`, {});
  const streamed = await stream.text();
  expect([streamed.includes('"blog"'), /hidden|shop/i.test(streamed)]).toEqual([true, false]);
  expect((await bo('/api/cards')).status).toBe(401);
});

it('a label, a comment, a review and a click in Slack go by the same rule', async () => {
  const slack = await FakeSlack.start();
  const approvers = ['ana', 'ben', 'sam'];
  const { s, github, file, shown, pullOf } = await githubStory({
    env: slack.env,
    config: { people: { ana: ['github:ana', `slack:${ANA.id}`], ben: ['github:ben'], eve: [`slack:${EVE.id}`] } },
    project: {
      autonomy: 'supervised',
      tracker: { kind: 'github', approvers },
      codeHost: { kind: 'github', approvers },
      chat: slack.options({ approvers: [ANA.id, EVE.id] }),
      access: { read: ['eve'], approve: ['ana', 'ben'], selfApproval: false },
    },
  });
  await botsOf(await s.up());
  const unlisted = String(github.issues.file({ title: 'Mine' }, ['jidoka'], 'sam'));
  const key = file('Add a greeting');
  await shown(unlisted, 'has not started this card');
  github.issues.comment(Number(unlisted), '/jidoka approve');

  const contract = await s.asks(key, 'contract');
  const message = await until('the button', () => slack.offering('Approve the contract'));
  for (const member of [EVE, ANA]) await slack.click(message, 'Approve the contract', member);
  expect(await until("eve's refusal", () => slack.told(EVE)[0])).toContain('may not approve in shop');
  expect(await until("ana's refusal", () => slack.told(ANA)[0])).toContain('Someone else has to approve');
  expect(await slack.command('pause', ANA)).toContain('may not operate');
  expect(await slack.command('add Mine', EVE)).toContain('may not file cards');

  await shown(key, '/jidoka approve');
  for (const login of ['sam', 'ana']) github.issues.comment(Number(key), '/jidoka approve', login);
  await Promise.all([shown(key, 'sam may not approve'), shown(key, 'Someone else has to approve')]);
  github.issues.comment(Number(key), '/jidoka approve', 'ben');

  const merge = await s.asks(key, 'merge', contract);
  const { number } = await pullOf(key);
  for (const login of ['ana', 'sam', 'ben']) github.pulls.review(number, 'APPROVED', '', [], login);
  await s.merges(key, merge);
  expect((await receiptOf(s.client, { key })).statement.predicate.approvals).toMatchObject({
    contract: { given: { by: 'ben', identifiedBy: 'tracker', account: 'github:ben' } },
    merge: { given: { by: 'ben', identifiedBy: 'code-host', account: 'github:ben' } },
  });
  expect(s.roles(unlisted)).toEqual([]);
});

it("one person's id for a card is not another's", async () => {
  const s = await story({ script: { draft: (play) => play.hang() } });
  const api = await serve(s);
  const keys: string[] = [];
  for (const name of ['ana', 'ana', 'cy'])
    keys.push((await withToken(api, await tokenFor(s, name))('/api/cards', { title: 'Greet', id: '1' })).body.key);
  expect(keys.map((key) => key === keys[0])).toEqual([true, true, false]);
});
