// The part of the build that tsc does not do: the workflow bundle and the prompts.
import { chmod, cp } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import writeFileAtomic from 'write-file-atomic';

// The rules keep no state, so all workflows share one frozen copy of them. zod cannot be frozen, so it has to stay out.
const rules = [
  'card-or-plan',
  'migrations/migrate',
  'reports/views',
  'work-item/rules',
  'budget/waiting',
  'fleet',
  'merge-queue',
];

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('dist/workflows/index.js'),
  workflowInterceptorModules: [resolve('dist/workflows/resumable.js')],
  failureConverterPath: resolve('dist/workers/temporal/failure-converter.js'),
  preloadModules: rules.map((name) => resolve(`dist/domain/${name}.js`)),
  logger: new DefaultLogger('ERROR'),
});
if (code.includes('node_modules/zod/'))
  throw new Error('A workflow imports zod. Import only types from domain/schemas.');
await writeFileAtomic('dist/workflow-bundle.js', code);
await cp('activities/turn/prompts', 'dist/activities/turn/prompts', { recursive: true });
await chmod('dist/cli/main.js', 0o755);
