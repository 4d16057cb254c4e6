// The part of the build that tsc does not do: the workflow bundle and the prompts.
import { chmod, cp } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import writeFileAtomic from 'write-file-atomic';

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('dist/workflows/index.js'),
  workflowInterceptorModules: [resolve('dist/workflows/resumable.js')],
  failureConverterPath: resolve('dist/workers/temporal/failure-converter.js'),
  // No module keeps state, so all workflows share one frozen copy. zod cannot be frozen, so it has to stay out.
  preloadModules: [resolve('dist/workflows/index.js')],
  logger: new DefaultLogger('ERROR'),
});
if (code.includes('node_modules/zod/'))
  throw new Error('A workflow imports zod. Import only types from domain/schemas.');
await writeFileAtomic('dist/workflow-bundle.js', code);
await cp('activities/turn/prompts', 'dist/activities/turn/prompts', { recursive: true });
await chmod('dist/cli/main.js', 0o755);
