import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import * as z from 'zod';
import { clip } from '../../domain/limits.ts';
import { progressRefs } from '../../domain/overview/progress.ts';
import { factLine } from '../../domain/recall/choice.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { terminalCommands } from '../../domain/text/commands.ts';
import { needLine } from '../../domain/text/digest.ts';
import { bullets, paragraphs } from '../../domain/text/markdown.ts';
import { planText } from '../../domain/text/plan.ts';
import { checkedText } from '../../domain/text/report.ts';
import { contractText, guidanceText } from '../../domain/text/status-update.ts';
import { type Ask, choicesFor } from '../../domain/work-item/ask.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { digestOf } from '../overview.ts';
import { pageOfArtifact, pageOfList, pageOfText, type TextPage } from './pages.ts';
import { CARD, type Caller, OFFSET, PROJECT, refusedWith, result, toolAdder } from './results.ts';

const iso = (time: number): string => new Date(time).toISOString();
const paged = (facts: object, { text, ...page }: TextPage) => result({ ...facts, ...page }, text);
const stepOf = (log: string): string => log.slice(log.lastIndexOf('/') + 1).replace(/\.log$/, '');

function summary({ project, key, title, stage, status, costUsd }: CardView): object {
  return { project, key, title: clip(title, 120), stage, status, costUsd };
}

function whatSettles({ approve }: Caller, key: string, ask: Ask): string {
  if (ask.kind === 'question') return 'Call answer_question with this askId.';
  const commands = `A person has to reply, with ${terminalCommands(key, ask).join(' or ')}`;
  return approve && choicesFor(ask).includes('approve')
    ? `${commands}. If they say to approve, call approve.`
    : commands;
}

export function addReadingTools(server: McpServer, caller: Caller): void {
  const addTool = toolAdder(server, caller, { readOnlyHint: true, openWorldHint: false });

  addTool('list_cards', {
    description:
      "Lists cards with their stage and status, the newest first. Use it to find a card's key or to see what is going on.",
    input: {
      show: z.enum(['open', 'ended', 'all']).default('open'),
      search: z.string().optional().describe('Only cards whose key or title holds this.'),
      ...PROJECT,
      ...OFFSET,
    },
    async run(client, { show, search = '', project, offset }) {
      const cards = (await client.cards(project, { ended: show === 'open' ? 0 : undefined }))
        .filter(({ stage }) => show === 'all' || hasEnded(stage) === (show === 'ended'))
        .filter(({ key, title }) => `${key} ${title}`.toLowerCase().includes(search.toLowerCase()));
      return result(pageOfList(cards.reverse().map(summary), offset));
    },
  });

  addTool('list_asks', {
    description:
      'Lists the questions, approvals and parks that wait for a person, the oldest first. Use it when the person asks what needs them. get_card gives the whole of one.',
    input: { ...PROJECT, ...OFFSET },
    async run(client, { project, offset }) {
      const { needsYou, now } = await digestOf(client, { project });
      const asks = needsYou.map(({ ask, askedAt, title, ...card }) => ({
        project: card.project,
        key: card.key,
        title: clip(title, 120),
        askId: ask.id,
        kind: ask.kind,
        about: needLine(ask),
        since: iso(askedAt),
      }));
      return result({ ...pageOfList(asks, offset), warnings: now.warnings.slice(0, 10) });
    },
  });

  addTool('get_card', {
    description:
      'Gives how one card stands, the text of what it asks, and what would settle that. Use it before any reply, and after a refusal.',
    input: { ...CARD, ...OFFSET },
    async run(client, input) {
      const card = await client.card(input);
      const { ask, key, url, pullRequest, mergedCommit } = card;
      const facts = { ...summary(card), url, pullRequest, mergedCommit };
      if (!ask) return result({ ...facts, ask: null });
      const asked = { askId: ask.id, kind: ask.kind, reason: ask.reason, next: whatSettles(caller, key, ask) };
      return paged({ ...facts, ask: asked }, pageOfText(ask.text, input.offset));
    },
  });

  addTool('read_contract', {
    description:
      "Gives a card's contract, people's answers and feedback, and the card's own text. Use it to judge whether the plan, or the change, is what was wanted.",
    input: { ...CARD, ...OFFSET },
    async run(client, input) {
      const { contract, guidance, source, key, status } = await client.details(input);
      if (!contract) return refusedWith(`${key} has no contract yet. ${status}`, 'call get_card.');
      const whole = paragraphs(
        `# Contract\n\n${contractText(contract)}`,
        contract.questions.length > 0 && `# Open questions\n\n${bullets(contract.questions)}`,
        guidance.length > 0 && `# Answers and feedback\n\n${guidanceText(guidance)}`,
        `# The card: ${source.title}\n\n${source.body}`,
      );
      return paged({ revision: contract.revision, hash: contract.hash }, pageOfText(whole, input.offset));
    },
  });

  addTool('read_plan', {
    description:
      "Gives a plan's requirements with their evidence, its cards, its decisions and its cost. Use it to see how far a plan is, and what was not checked.",
    input: { ...CARD, ...OFFSET },
    async run(client, input) {
      const plan = await client.planView(input);
      return paged({ revision: plan.revision }, pageOfText(planText(plan), input.offset));
    },
  });

  addTool('list_reports', {
    description:
      'Lists and searches the reports that cards have ended in, the newest first. Use it before you file a question, which may have been answered already.',
    input: {
      search: z.string().optional().describe('Only reports that have each of these words.'),
      ...PROJECT,
      ...OFFSET,
    },
    async run(client, input) {
      const reports = (await client.reports(input)).map(({ project, key, title, at, excerpt }) => ({
        project,
        key,
        title: clip(title, 120),
        at: iso(at),
        excerpt,
      }));
      return result(pageOfList(reports, input.offset));
    },
  });

  addTool('read_report', {
    description:
      "Gives the newest revision of a card's report, below the citations that could not be confirmed. Use it to read the answer to a question.",
    input: { ...CARD, ...OFFSET },
    async run(client, input) {
      const found = await client.report(input);
      const { key, title, revision, commit, report } = found;
      return paged({ key, title, revision, commit }, pageOfText(paragraphs(checkedText(found), report), input.offset));
    },
  });

  addTool('list_facts', {
    description:
      "Lists the facts that the factory's agents are told: what people have stated or answered, and agents' dead ends. Use it to see what a project knows beyond its code.",
    input: { ...PROJECT, ...OFFSET },
    async run(client, { project, offset }) {
      const facts = (await client.facts(project)).map((fact) => ({ project: fact.project, fact: factLine(fact) }));
      return result(pageOfList(facts, offset));
    },
  });

  addTool('read_diff', {
    description:
      "Gives a card's change as a patch, as far as it is written. Use it to follow a running turn, or to look over a change that waits for its merge.",
    input: { ...CARD, ...OFFSET },
    async run(client, input) {
      const card = await client.details(input);
      const { overview, key, status } = card;
      for (const ref of progressRefs(card)) {
        const page = await pageOfArtifact(client.artifacts, ref, input.offset);
        if (page) return paged({ inProgress: true }, page);
      }
      const found = overview && (await pageOfArtifact(client.artifacts, overview.diff, input.offset));
      if (!overview || !found) return refusedWith(`${key} has no diff yet. ${status}`, 'call get_card.');
      return paged({ files: overview.fileCount }, found);
    },
  });

  addTool('list_steps', {
    description:
      'Lists what has happened to a card, the newest first. Use it to learn why a card is slow or parked. An entry with a `step` has output, which read_log gives.',
    input: { ...CARD, ...OFFSET },
    async run(client, input) {
      const { story } = await client.details(input);
      const steps = story.map(({ at, text, log }) => ({ at: iso(at), text, step: log && stepOf(log) }));
      return result(pageOfList(steps.reverse(), input.offset));
    },
  });

  addTool('read_log', {
    description:
      "Gives the output of one step: an agent's transcript or the gate's log. Use it to see why a step failed. By default it gives the end of the latest.",
    input: {
      ...CARD,
      step: z.string().optional().describe('A step from list_steps.'),
      offset: z.int().min(0).optional().describe('0 for the beginning, or the nextOffset of the page before.'),
    },
    async run(client, input) {
      const { story, key } = await client.details(input);
      // Only a log that the card itself names is read.
      const log = story.findLast(({ log }) => log && (!input.step || stepOf(log) === input.step))?.log;
      if (!log) return refusedWith(`${key} has no such step.`, 'call list_steps.');
      const found = await pageOfArtifact(client.artifacts, log, input.offset ?? 'end');
      return paged({ step: stepOf(log) }, found ?? pageOfText('', 0));
    },
  });
}
