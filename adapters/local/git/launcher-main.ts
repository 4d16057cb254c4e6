// The small process that starts git for a worker. It ends when that worker does.
import { serveParent } from '../child-process.ts';
import { execute } from './execute.ts';

serveParent({ execute });
