import { examineBase, lookForWork, recheckBase } from './gate/base.ts';
import { gate } from './gate/gate.ts';
import { prove } from './gate/prove.ts';
import { verify } from './gate/verify.ts';
import { finish } from './merge/finish.ts';
import { gateCandidate, land } from './merge/land.ts';
import { publish } from './merge/publish.ts';
import { deploy, liveStatus, rollBack } from './release/release.ts';
import { turn } from './turn/turn.ts';
import type { HostActivities } from './types.ts';
import { withRules } from './upkeep/rules.ts';
import { inSlot, inWorkspace, projectStep } from './workspace/context.ts';
import type { Host } from './workspace/host.ts';

export function createHostActivities(host: Host): HostActivities {
  return {
    turn: (step) => inWorkspace(host, step, (context) => turn(context, step)),
    verify: (step) => inWorkspace(host, step, (context) => verify(context, step)),
    publish: (step) =>
      inWorkspace(host, step, (context) => inSlot(context, 'git', step.priority, () => publish(context, step))),
    gateCandidate: (ticket, ahead) => inWorkspace(host, ticket, (context) => gateCandidate(context, ticket, ahead)),
    land: (ticket) => inWorkspace(host, ticket, (context) => land(context, ticket)),
    confirmMerge: (ticket) => inWorkspace(host, ticket, (context) => land(context, ticket)),
    finish: (step) => inWorkspace(host, step, (context) => finish(context, step)),

    gateBase: (project, known) =>
      inWorkspace(host, projectStep(project, 'base'), (context) => recheckBase(context, known)),

    examineBase: (project, last) =>
      inWorkspace(host, projectStep(project, 'base'), (context) => examineBase(context, last)),
    lookForWork: (project, command) =>
      inWorkspace(host, projectStep(project, 'when'), (context) => lookForWork(context, command)),
    withRules: (step, commit, changes) => inWorkspace(host, step, ({ project }) => withRules(project, commit, changes)),
    passes: (step, { base, head }, checks) =>
      inWorkspace(
        host,
        step,
        async (context) => !(await gate(context, { commit: head, base, checks, rank: step.priority })).failure,
      ),

    ensureBase: (step) => inWorkspace(host, step, ({ project }) => project.mirror.found()),
    prove: (step) => inWorkspace(host, step, (context) => prove(context, step)),

    liveStatus: (query) =>
      inWorkspace(host, projectStep(query.project, 'release', query.log), (context) => liveStatus(context, query)),
    deploy: (deployment) =>
      inWorkspace(host, projectStep(deployment.project, 'release', deployment.log), (context) =>
        deploy(context, deployment),
      ),
    rollBack: (deployment) =>
      inWorkspace(host, projectStep(deployment.project, 'release', deployment.log), (context) =>
        rollBack(context, deployment),
      ),
  };
}
