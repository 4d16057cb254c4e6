import { turn } from '../turn/turn.ts';
import type { HostActivities } from '../types.ts';
import { examineBase, lookForWork, recheckBase } from './base.ts';
import { atBench, errand, inSlot } from './bench.ts';
import { finish } from './finish.ts';
import { gate } from './gate.ts';
import type { Host } from './host.ts';
import { land, trial } from './land.ts';
import { prove } from './prove.ts';
import { publish } from './publish.ts';
import { deploy, rollBack, survey } from './release.ts';
import { withRules } from './rules.ts';
import { verify } from './verify.ts';

export function createHostActivities(host: Host): HostActivities {
  return {
    turn: (step) => atBench(host, step, (bench) => turn(bench, step)),
    verify: (step) => atBench(host, step, (bench) => verify(bench, step)),
    publish: (step) =>
      atBench(host, step, (bench) => inSlot(bench, host.slots.git, step.priority, () => publish(bench, step))),
    trial: (ticket, ahead) => atBench(host, ticket, (bench) => trial(bench, ticket, ahead)),
    land: (ticket) => atBench(host, ticket, (bench) => land(bench, ticket)),
    finish: (step) => atBench(host, step, (bench) => finish(bench, step)),

    gateBase: (project, known) => atBench(host, errand(project, 'base'), (bench) => recheckBase(bench, known)),

    examineBase: (project, last) => atBench(host, errand(project, 'base'), (bench) => examineBase(bench, last)),
    lookForWork: (project, command) => atBench(host, errand(project, 'when'), (bench) => lookForWork(bench, command)),
    withRules: (step, commit, changes) => atBench(host, step, ({ project }) => withRules(project, commit, changes)),
    passes: (step, { base, head }, checks) =>
      atBench(
        host,
        step,
        async (bench) => !(await gate(bench, { commit: head, base, checks, rank: step.priority })).failure,
      ),

    found: (step) => atBench(host, step, ({ project }) => project.mirror.found()),
    prove: (step) => atBench(host, step, (bench) => prove(bench, step)),

    survey: (order) => atBench(host, errand(order.project, 'release', order.log), (bench) => survey(bench, order)),
    deploy: (move) => atBench(host, errand(move.project, 'release', move.log), (bench) => deploy(bench, move)),
    rollBack: (move) => atBench(host, errand(move.project, 'release', move.log), (bench) => rollBack(bench, move)),
  };
}
