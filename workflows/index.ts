export { card, plan } from './card/workflow.ts';
export { fleet } from './fleet.ts';
export { landing } from './landing.ts';
export { project } from './project/workflow.ts';
export { release } from './release.ts';
export { digest } from './upkeep/digest.ts';
export { evaluate, learn } from './upkeep/learn.ts';
export { routine } from './upkeep/routine.ts';
export { watchdog } from './upkeep/watchdog.ts';
